"""`payweir train`, report included, beside the retail paper's 30 trials of LightGBM tuning on the same payments."""

import argparse
import tempfile
import time
from pathlib import Path

import lightgbm
import optuna
import polars as pl
from timing import run_command

import payweir
from payweir.worlds import RetailSettings, generate_retail

ROWS, TRIALS, TRAINING_SHARE = 150_000, 30, 18 / 22


def tuning_seconds(payments: pl.DataFrame) -> float:
    """The paper's search space, on its 24 features. Computing those is not counted."""
    features = payweir.compute_features(payments, "@retail_tabular").drop("id").to_numpy()
    labels, cut = payments["label"].to_numpy(), int(TRAINING_SHARE * len(payments))
    began = time.perf_counter()
    training = lightgbm.Dataset(features[:cut], labels[:cut], params={"feature_pre_filter": False})
    validation = training.create_valid(features[cut:], labels[cut:])

    def validation_auprc(trial: optuna.Trial) -> float:
        settings = {
            "learning_rate": trial.suggest_float("learning_rate", 0.02, 0.3, log=True),
            "num_leaves": trial.suggest_int("num_leaves", 8, 256, log=True),
            "min_data_in_leaf": trial.suggest_int("min_data_in_leaf", 5, 200, log=True),
            "lambda_l2": trial.suggest_float("lambda_l2", 0.001, 10, log=True),
            "scale_pos_weight": trial.suggest_float("scale_pos_weight", 1, 50, log=True),
            "feature_fraction": trial.suggest_float("feature_fraction", 0.4, 1),
            "bagging_fraction": trial.suggest_float("bagging_fraction", 0.5, 1),
        }
        settings |= {"objective": "binary", "metric": "average_precision", "bagging_freq": 1, "verbose": -1}
        stop = lightgbm.early_stopping(30, verbose=False)
        booster = lightgbm.train(settings, training, 1000, valid_sets=[validation], callbacks=[stop])
        return booster.best_score["valid_0"]["average_precision"]

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(validation_auprc, TRIALS)
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    payments = generate_retail(RetailSettings(seed=parser.parse_args().seed)).payments[:ROWS]
    with tempfile.TemporaryDirectory() as folder:
        export = Path(folder, "payments.parquet")
        payments.write_parquet(export)
        ours = min(run_command("train", export, "-o", Path(folder, "detector"))[0] for _ in range(2))
    theirs = tuning_seconds(payments)
    print(f"payweir train {ours:.1f} s; tuned LightGBM {theirs:.1f} s ({theirs / ours:.1f}x)")


if __name__ == "__main__":
    main()
