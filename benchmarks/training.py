"""`payweir train`, report included, beside the retail paper's 30 trials of LightGBM tuning on the same payments."""

import argparse
import tempfile
from pathlib import Path

from paper_models import paper_features, tuned_lightgbm
from timing import best_seconds, run_command

from payweir.worlds import RetailSettings, generate_retail

ROWS = 150_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    payments = generate_retail(RetailSettings(seed=parser.parse_args().seed)).payments[:ROWS]
    with tempfile.TemporaryDirectory() as folder:
        payments.write_parquet(export := Path(folder, "payments.parquet"))
        train = "train", export, "-o", Path(folder, "detector")
        ours, plain = best_seconds(
            lambda: run_command(*train), lambda: run_command(*train, "--no-rehearsal"), turns=2
        )
    features = paper_features(payments)  # not counted
    (theirs,) = best_seconds(lambda: tuned_lightgbm(features, payments["label"].to_numpy()), turns=1)
    print(f"payweir train {ours:.1f} s, or {plain:.1f} s without rehearsal ({ours / plain:.2f}x)")
    print(f"tuned LightGBM {theirs:.1f} s ({theirs / ours:.1f}x)")


if __name__ == "__main__":
    main()
