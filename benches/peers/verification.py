"""Match verification beside the ratio test, on scenes that are left out of training.

python benches/peers/verification.py ../shared/data
"""

import runpy
import sys
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from sklearn.metrics import average_precision_score
from timing import best_times, print_table

import waldvision as wv
from waldvision.matching import Matches, sift_matches, train_verifier

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples/train_verifier.py"))
RATES = [(0.05, 0.05), (0.02, 0.1), (0.1, 0.02)]


def ranking(pairs: list[tuple[str, Any]], verifiers: dict[str, Any]) -> None:
    rows = []
    for misses, false_alarms in RATES:
        results = []
        for scene, (*images, matches, right) in pairs:
            found = wv.verify_matches(
                *images,
                *matches,
                miss_rate=misses,
                false_alarm_rate=false_alarms,
                verifier=verifiers[scene],
            )
            losses = [
                1 - average_precision_score(right, scores)
                for scores in (found.scores, -matches.ratios)
            ]
            results.append(
                [
                    *losses,
                    np.mean(~found.accepted[right]),
                    np.mean(found.accepted[~right]),
                    found.steps.mean(),
                ]
            )
        rows.append([f"{misses}, {false_alarms}", *np.mean(results, 0).round(3)])
    print_table(
        ["Rates asked for", "1 - AP", "Ratio test's", "Misses", "False alarms", "Steps"], rows
    )


def is_recovered(matrix: Any, right: Matches) -> bool:
    return matrix is not None and np.median(EXAMPLE["transfer_errors"](matrix, right)) < 3


def rare_inliers(root: Path, verifiers: dict[str, Any]) -> None:
    rng, results = np.random.default_rng(0), []
    for path in sorted(root.glob("geometry/oxford/*/H1to?.txt")):
        images = [wv.read_image(path.with_name(f"img{i}.png")) for i in (1, path.stem[-1])]
        every = sift_matches(*images)
        right = EXAMPLE["transfer_errors"](np.loadtxt(path), every) < 3
        kept = rng.permutation(np.flatnonzero(right))[: np.sum(~right) // 99]
        if len(kept) >= 20:
            matches = every.select(rng.permutation(np.r_[kept, np.flatnonzero(~right)]))
            found = wv.verify_matches(*images, *matches, verifier=verifiers[path.parent.name])
            ours = wv.find_homography(
                *matches.select(found.accepted)[:2], distances=-found.scores[found.accepted]
            ).matrix
            tested = matches.select(
                np.argsort(matches.ratios)[: max(4, np.sum(matches.ratios < 0.8))]
            )
            theirs = cv2.findHomography(*tested[:2], cv2.USAC_PROSAC, 3, None, 100_000, 0.999)[0]
            results.append([is_recovered(matrix, every.select(right)) for matrix in (ours, theirs)])
    print(
        "Of {} pairs that keep 20 at 1%, we recover {}, and USAC with the ratio test {}".format(
            len(results), *np.sum(results, 0)
        )
    )


def speed(pairs: list[tuple[str, Any]]) -> None:
    wv.set_num_threads(1)
    cv2.setNumThreads(1)
    sift, rows, never = cv2.SIFT_create(), [], 4 * [([0.0] * 8, -np.inf, np.inf)]
    for _, (*images, matches, _) in pairs[::4]:
        some = matches.select(np.arange(1000) % len(matches.x1))
        calls = {
            "ours": partial(wv.verify_matches, *images, *some),
            "all steps": partial(
                wv._core.verify_matches,
                [(np.atleast_3d(x), False) for x in images],
                some.table(),
                never,
                False,
            ),
            "SIFT": lambda images=images: [sift.detectAndCompute(image, None) for image in images],
        }
        rows.append(list(best_times(calls, 2).values()))
    print(
        "ms for 1,000 matches: {:.1f}; with all steps: {:.1f}; for SIFT: {:.0f}".format(
            *1e3 * np.mean(rows, 0)
        )
    )


def main(root: Path) -> None:
    pairs, warped = list(EXAMPLE["real_pairs"](root)), list(EXAMPLE["warped_pairs"](root))
    verifiers = {}
    for group in np.array_split(sorted({scene for scene, _ in pairs}), 4):
        verifiers |= dict.fromkeys(
            group, train_verifier([pair for scene, pair in pairs if scene not in group] + warped)
        )
    ranking(pairs, verifiers)
    rare_inliers(root, verifiers)
    speed(pairs)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
