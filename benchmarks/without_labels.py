"""A detector trained without labels, beside Isolation Forest and ranking by amount.

Each FILE is a payment table in order of time that also has `truth`. All learn from its first 70% and rank the rest.
"""

import argparse
import logging
from pathlib import Path

import polars as pl
from paper_models import isolation_scores, paper_features
from sklearn.metrics import average_precision_score

import payweir

TRAINING_SHARE = 0.7
HIDDEN = ("truth", "scenario", "test", "label", "label_time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE")
    logging.disable(logging.WARNING)
    print(f"{'AUPRC':16}{'payweir':>10}{'Isolation':>10}{'Amount':>10}")
    for file in parser.parse_args().files:
        judged = pl.read_parquet(file)
        payments, cut = judged.drop(HIDDEN, strict=False), int(TRAINING_SHARE * len(judged))
        ours = payweir.train(payments[:cut], report=False).score(payments[cut:])["score"]
        features = paper_features(
            payments, "@interbank" if "completeness" in payments.columns else "@retail_tabular"
        )
        rankings = ours, isolation_scores(features[:cut], features[cut:]), payments["amount"][cut:]
        results = (average_precision_score(judged["truth"][cut:], each) for each in rankings)
        print(f"{file.stem:16}" + "".join(f"{auprc:10.3f}" for auprc in results), flush=True)


if __name__ == "__main__":
    main()
