"""The sequential classifiers beside AdaBoost: measurements, error rates and time to fit.

python benches/peers/tables.py
"""

import warnings
from functools import partial
from typing import Any

import numpy as np
from sklearn import datasets, ensemble
from sklearn.model_selection import RepeatedStratifiedKFold
from timing import best_times, print_table

import waldvision as wv
from waldvision.estimators import AdaBoostClassifier, WaldBoostClassifier, WaldTreeClassifier


def work(model: Any, X: Any, y: Any) -> list[float]:
    verdicts = model.decide(X)
    return [np.mean(verdicts.labels == y), verdicts.rounds.mean(), verdicts.measurements.mean()]


def cells(row: Any) -> str:
    return "{:.3f}, {:.1f}, {:.1f}".format(*row)


def real_data() -> None:
    digits, labels = datasets.load_digits(return_X_y=True)
    rows = []
    for name, (X, y) in {
        "Breast cancer": datasets.load_breast_cancer(return_X_y=True),
        "Digits, odd or even": (digits, labels % 2),
        "Digits, under 5 or not": (digits, labels < 5),
    }.items():
        staged, sequential = [], []
        for train, test in RepeatedStratifiedKFold(n_splits=10, n_repeats=3, random_state=0).split(
            X, y
        ):
            plain = AdaBoostClassifier(200).fit(X[train], y[train])
            features = [stump.feature for stump in plain.stumps_]
            staged.append(
                [
                    [np.mean((scores > 0) == y[test]), n, len(set(features[:n]))]
                    for n, scores in enumerate(plain.staged_decision_function(X[test]), 1)
                ]
            )
            sequential.append(
                [
                    work(
                        WaldBoostClassifier(miss_rate=rate, false_alarm_rate=rate).fit(
                            X[train], y[train]
                        ),
                        X[test],
                        y[test],
                    )
                    for rate in (0.02, 0.05)
                ]
            )
        curve = np.mean(staged, 0)
        rows.append(
            [
                name,
                cells(curve[(curve[:, 0] >= curve[:, 0].max() - 0.01).argmax()]),
                *map(cells, np.mean(sequential, 0)),
            ]
        )
    print_table(
        ["Accuracy, stumps, features", "Shortest good AdaBoost", "WaldBoost, rates 0.02", "0.05"],
        rows,
    )


def large_data() -> None:
    X, y = datasets.make_classification(
        200_000, 50, n_informative=12, class_sep=1.5, flip_y=0, random_state=0
    )
    train, test = slice(0, 100_000), slice(100_000, None)
    rows = [
        [
            rate,
            *(
                cells(
                    work(
                        kind(miss_rate=rate, false_alarm_rate=rate).fit(X[train], y[train]),
                        X[test],
                        y[test],
                    )
                )
                for kind in (WaldBoostClassifier, WaldTreeClassifier)
            ),
        ]
        for rate in (0.01, 0.03, 0.06, 0.1)
    ]
    print_table(["Rates", "Chain: accuracy, stumps, features", "Tree"], rows)
    kinds = ensemble.AdaBoostClassifier, AdaBoostClassifier, WaldBoostClassifier
    times = best_times(
        {kind: partial(kind(n_estimators=30).fit, X[train], y[train]) for kind in kinds}, 1
    )
    print(
        "Seconds for 30 rounds: scikit-learn {:.1f}, AdaBoost {:.2f}, WaldBoost {:.2f}".format(
            *times.values()
        )
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", wv.estimators.RateWarning)
    wv.set_num_threads(1)
    real_data()
    large_data()
