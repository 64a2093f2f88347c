"""Exact tree SHAP beside LightGBM's `pred_contrib`, on the same trees and one thread each."""

import os

os.environ["POLARS_MAX_THREADS"] = "1"

import lightgbm
import numpy as np
from timing import best_seconds

import payweir
from payweir.features import State, sweep
from payweir.models import Forest
from payweir.models.imports import from_lightgbm
from payweir.worlds import RetailSettings, generate_retail

ROWS = 300
SHAPES = {
    "300 boosted trees, 24 leaves, depth 6": {"num_iterations": 300, "num_leaves": 24, "max_depth": 6},
    "64 randomised trees, up to 400 leaves, any depth": {
        "num_iterations": 64,
        "num_leaves": 400,
        "extra_trees": True,
        "min_data_in_leaf": 2,
        "objective": "regression",
    },
}
SHARED = {"objective": "binary", "lambda_l2": 5, "feature_fraction": 0.25, "num_threads": 1, "verbose": -1}


def main() -> None:
    payments = generate_retail(RetailSettings(seed=7, payments=30_000, fraud_rate=0.03)).payments
    detector = payweir.train(payments)
    features = np.concatenate(
        [block.matrix() for block in sweep(State(detector.settings.inputs.plan()), payments)]
    )
    batch = features[-ROWS:]
    for shape, settings in SHAPES.items():
        print(shape)
        race(
            lightgbm.train(SHARED | settings, lightgbm.Dataset(features, payments["label"].to_numpy())), batch
        )
    explaining, scoring = best_seconds(
        lambda: detector.model.contributions(batch), lambda: detector.model.raw(batch)
    )
    print(f"The default model explains {ROWS / explaining:,.0f} rows/s, and scores {ROWS / scoring:,.0f}")


def race(booster: lightgbm.Booster, batch: np.ndarray) -> None:
    forest = Forest.of(from_lightgbm(booster))

    def peer(rows: np.ndarray) -> np.ndarray:
        return booster.predict(rows, pred_contrib=True, num_threads=1)

    np.testing.assert_allclose(forest.contributions(batch), peer(batch), atol=1e-8)
    ours, theirs = best_seconds(lambda: forest.contributions(batch), lambda: peer(batch))
    print(f"  batch    {ROWS / ours:,.0f} rows/s against {ROWS / theirs:,.0f} ({theirs / ours:.1f}x)")
    rows = np.split(batch, ROWS)
    ours, theirs = best_seconds(lambda: list(map(forest.contributions, rows)), lambda: list(map(peer, rows)))
    print(f"  one row  {ours / ROWS * 1e6:,.0f} µs against {theirs / ROWS * 1e6:,.0f} ({theirs / ours:.1f}x)")


if __name__ == "__main__":
    main()
