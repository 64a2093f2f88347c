"""The compiled forest and `Scorer.score`, beside LightGBM's `predict`."""

import lightgbm
import numpy as np
import pandas as pd
from timing import best_seconds

import payweir
from payweir.features import State, sweep
from payweir.models import Forest
from payweir.models.imports import from_lightgbm
from payweir.worlds import RetailSettings, generate_retail

CALLS = 2000
SHAPES = {
    "400 trees, 24 leaves, depth 6": {"num_leaves": 24, "max_depth": 6},
    "400 trees, 31 leaves, any depth": {"num_leaves": 31},
}


def main() -> None:
    payments = generate_retail(RetailSettings(seed=7)).payments
    past, later = payments[: -3 * CALLS], payments[-3 * CALLS :].drop("label", "label_time")
    detector = payweir.train(past)
    features = np.concatenate(
        [block.matrix() for block in sweep(State(detector.settings.inputs.plan()), past)]
    )
    rows = [features[row : row + 1] for row in range(len(features) - CALLS, len(features))]
    frames = [pd.DataFrame(row).add_prefix("f") for row in rows]

    for shape, settings in SHAPES.items():
        settings = settings | {"objective": "binary", "lambda_l2": 5, "learning_rate": 0.05, "verbose": -1}
        booster = lightgbm.train(settings, lightgbm.Dataset(features, past["label"].to_numpy()), 400)
        print(shape)
        race_trees(booster, features, rows)

    scorer, arrivals = detector.live(), iter(later.to_dicts())
    ours, theirs = best_seconds(
        lambda: [scorer.score(next(arrivals)) for _ in range(CALLS)],
        lambda: [booster.predict(frame) for frame in frames],
    )
    print(
        f"Scorer.score with {features.shape[1]} features: {ours / CALLS * 1e6:.0f} µs; "
        f"LightGBM on a one-row DataFrame: {theirs / CALLS * 1e6:.0f} µs ({theirs / ours:.1f}x)"
    )


def race_trees(booster: lightgbm.Booster, features: np.ndarray, rows: list[np.ndarray]) -> None:
    forest = Forest.of(from_lightgbm(booster))
    np.testing.assert_allclose(forest.raw(features), booster.predict(features, raw_score=True), atol=1e-9)
    ours, theirs = best_seconds(
        lambda: forest.raw(features), lambda: booster.predict(features, raw_score=True)
    )
    print(
        f"  batch    {len(features) / ours:,.0f} rows/s against {len(features) / theirs:,.0f} ({theirs / ours:.1f}x)"
    )
    ours, theirs = best_seconds(
        lambda: [forest.raw(row) for row in rows],
        lambda: [booster.predict(row, raw_score=True, num_threads=1) for row in rows],
    )
    print(f"  one row  {ours / CALLS * 1e6:.1f} µs against {theirs / CALLS * 1e6:.1f} ({theirs / ours:.1f}x)")


if __name__ == "__main__":
    main()
