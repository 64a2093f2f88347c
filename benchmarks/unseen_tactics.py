"""The fair test of rehearsal: each tactic in turn is left out of both the labels and the rehearsal, and then scored.

FILE is a payment table that also has `truth` and `scenario`; by default, a generated month. The tactic's payments
are removed from the training period, and only they and the honest ones are judged afterwards.
"""

import argparse
import logging
from datetime import timedelta

import numpy as np
import polars as pl
from paper_models import TRIALS, isolation_scores, paper_features, tuned_lightgbm
from sklearn.metrics import average_precision_score

import payweir
from payweir.detector.rehearsal import chosen_tactics
from payweir.worlds import RetailSettings, generate_retail

MODELS = ("payweir", "no rehearsal", "tuned LightGBM", "Isolation Forest")


def left_out(judged: pl.DataFrame, tactic: str, *, days: int, trials: int) -> list[float]:
    is_past = pl.col("time") < pl.col("time").min().dt.truncate("1d") + timedelta(days=days)
    judged = judged.filter(~(is_past & pl.col("scenario").eq_missing(tactic)))
    payments, cut = judged.drop("truth", "scenario"), judged.select(is_past.sum()).item()
    past, later = payments[:cut], payments[cut:].drop("label", "label_time")
    others = [name for name in chosen_tactics(None) if name != tactic]
    scores = [
        payweir.train(past, tactics=each, report=False).score(later)["score"].to_numpy()
        for each in (others, [])
    ]
    features = paper_features(payments)
    scores.append(tuned_lightgbm(features[:cut], past["label"].to_numpy(), trials).predict(features[cut:]))
    scores.append(isolation_scores(features[:cut], features[cut:]))
    truth, is_tactic = (
        judged["truth"][cut:].to_numpy(),
        judged["scenario"][cut:].eq_missing(tactic).to_numpy(),
    )
    counted = is_tactic | (truth == 0)
    return [average_precision_score(truth[counted], each[counted]) for each in scores]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?")
    parser.add_argument("--days", type=int, default=22, help="of training")
    parser.add_argument("--trials", type=int, default=TRIALS)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    if options.file:
        judged = pl.read_parquet(options.file)
    else:
        world = generate_retail(RetailSettings(fraud_rate=0.01))
        judged = world.payments.hstack(world.truth.select("truth", pl.col("scenario").cast(pl.String)))
    print(f"{'AUPRC':20}", *(f"{name:>17}" for name in MODELS))
    results = []
    for tactic in judged.filter(truth=1)["scenario"].unique().sort():
        results.append(left_out(judged, tactic, days=options.days, trials=options.trials))
        print(f"{tactic:20}", *(f"{auprc:17.3f}" for auprc in results[-1]), flush=True)
    print(f"{'mean':20}", *(f"{auprc:17.3f}" for auprc in np.mean(results, axis=0)))


if __name__ == "__main__":
    main()
