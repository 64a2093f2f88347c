"""The retail paper's baselines, on its own features."""

import lightgbm
import numpy as np
import optuna
import polars as pl
from sklearn.ensemble import IsolationForest

import payweir

TRIALS, TRAINING_SHARE = 30, 18 / 22


def paper_features(payments: pl.DataFrame, names: str = "@retail_tabular") -> np.ndarray:
    """As many of its 24 tabular features as the columns allow."""
    return payweir.compute_features(payments, names).drop("id").to_numpy()


def tuned_lightgbm(features: np.ndarray, labels: np.ndarray, trials: int = TRIALS) -> lightgbm.Booster:
    """The best of its search space, judged on the latest rows."""
    cut, unfiltered = int(TRAINING_SHARE * len(labels)), {"feature_pre_filter": False}
    training = lightgbm.Dataset(features[:cut], labels[:cut], params=unfiltered)
    validation = training.create_valid(features[cut:], labels[cut:], params=unfiltered)
    boosters = []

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
        boosters.append(lightgbm.train(settings, training, 1000, valid_sets=[validation], callbacks=[stop]))
        return boosters[-1].best_score["valid_0"]["average_precision"]

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(validation_auprc, trials)
    return boosters[study.best_trial.number]


def isolation_scores(earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
    forest = IsolationForest(n_estimators=200, max_samples=4096, random_state=0).fit(np.nan_to_num(earlier))
    return -forest.score_samples(np.nan_to_num(later))
