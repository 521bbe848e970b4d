"""WaldSAC beside OpenCV's USAC, PoseLib and pydegensac, scored by the data's evaluate.py.

python benches/peers/geometry.py ../shared/data/geometry [--plot docs/images/geometry.png]
"""

import argparse
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import poselib
import pydegensac
from timing import at_level, best_times, print_table, with_threads

import waldvision as wv

#: Takes a task and a seed; gives a matrix or None.
Estimator = Callable[[Any, int], Any]
THRESHOLDS = {"homography": 3.0, "affine": 3.0, "fundamental": 1.0, "essential": 1.0}
CONFIDENCE, ITERATIONS = 0.999, 10_000
OURS, CAPPED, UNLIMITED = "waldvision", "waldvision, AVX2", "waldvision, 100,000 samples"


def fit(task: Any, seed: int, scores: bool, **options: Any) -> wv.Fit:
    cameras = (task.K1, task.K2) if task.kind == "essential" else ()
    find = getattr(wv, f"find_{task.kind}")
    return find(
        task.x1, task.x2, *cameras, distances=task.score if scores else None, seed=seed, **options
    )


def ours(task: Any, seed: int, scores: bool, iterations: int = ITERATIONS) -> Any:
    return fit(task, seed, scores, max_iterations=iterations).matrix


def best_first(task: Any, scores: bool) -> Any:
    if not scores or task.score is None:
        return task
    order = np.argsort(task.score)
    return replace(task, x1=task.x1[order], x2=task.x2[order])


def usac(task: Any, seed: int, method: int) -> Any:
    task = best_first(task, method == cv2.USAC_PROSAC)
    x1, x2, threshold = task.x1, task.x2, THRESHOLDS[task.kind]
    if task.kind == "homography":
        return cv2.findHomography(x1, x2, method, threshold, None, ITERATIONS, CONFIDENCE)[0]
    if task.kind == "affine":
        matrix = cv2.estimateAffine2D(x1, x2, None, method, threshold, ITERATIONS, CONFIDENCE)[0]
        return None if matrix is None else np.vstack([matrix, [0, 0, 1]])
    if task.kind == "fundamental":
        return cv2.findFundamentalMat(x1, x2, method, threshold, CONFIDENCE, ITERATIONS)[0]
    x1, x2 = ((x - K[:2, 2]) / K.diagonal()[:2] for x, K in ((x1, task.K1), (x2, task.K2)))
    threshold /= (task.K1[0, 0] + task.K2[0, 0]) / 2
    return cv2.findEssentialMat(x1, x2, np.eye(3), method, CONFIDENCE, threshold, ITERATIONS)[0]


def pose_lib(task: Any, seed: int, scores: bool) -> Any:
    task, threshold = best_first(task, scores), THRESHOLDS[task.kind]
    options = {
        "max_reproj_error": threshold,
        "max_epipolar_error": threshold,
        "success_prob": CONFIDENCE,
        "max_iterations": ITERATIONS,
        "min_iterations": 50,
        "dyn_num_trials_mult": 1.0,
        "seed": seed,
        "progressive_sampling": scores and task.score is not None,
    }
    if task.kind != "essential":
        return getattr(poselib, f"estimate_{task.kind}")(task.x1, task.x2, options)[0]
    cameras = [
        {
            "model": "PINHOLE",
            "width": int(size[0]),
            "height": int(size[1]),
            "params": [*K.diagonal()[:2], *K[:2, 2]],
        }
        for K, size in ((task.K1, task.size1), (task.K2, task.size2))
    ]
    pose = poselib.estimate_relative_pose(task.x1, task.x2, *cameras, options)[0]
    return np.cross(pose.t, pose.R.T).T


def degensac(task: Any, seed: int) -> Any:
    find = (
        pydegensac.findHomography if task.kind == "homography" else pydegensac.findFundamentalMatrix
    )
    return find(task.x1, task.x2, THRESHOLDS[task.kind], CONFIDENCE, ITERATIONS)[0]


def estimators(kind: str, scores: bool) -> dict[str, Estimator]:
    """The first peer is the one that times are compared with."""
    modes = ["PROSAC"] if scores else ["FAST", "DEFAULT", "ACCURATE", "MAGSAC"]
    found = {f"USAC_{mode}": partial(usac, method=getattr(cv2, f"USAC_{mode}")) for mode in modes}
    if kind != "affine":
        found["PoseLib"] = partial(pose_lib, scores=scores)
    if kind in ("homography", "fundamental") and not scores:
        found["pydegensac"] = degensac
    own = partial(ours, scores=scores)
    return found | {
        OURS: own,
        CAPPED: partial(at_level, "avx2", own),
        UNLIMITED: partial(own, iterations=100_000),
    }


def is_hard(problem: Any) -> bool:
    return bool(problem.data["inlier"].mean() < 0.2)


def compare(evaluate: Any, seeds: int, plot: Path | None) -> None:
    rows, summaries, hard = [], {}, {}
    for kind in THRESHOLDS:
        problems = evaluate.load(kind)
        low = np.array([is_hard(problem) for problem in problems])
        for scores in (True, False):
            rivals = estimators(kind, scores)
            runs = np.array(
                [
                    [
                        [evaluate.run(rival, p, seed) for rival in rivals.values()]
                        for seed in range(seeds)
                    ]
                    for p in problems
                ]
            )
            found = summaries[kind, scores] = {}
            for name, (errors, seconds) in zip(rivals, runs.transpose(2, 3, 0, 1), strict=True):
                found[name] = evaluate.summarize(kind, errors, seconds)
                hits = (errors[low, :, None] <= evaluate.ERROR_THRESHOLDS[kind]).mean((1, 2))
                hard.setdefault((scores, name), {})[kind] = np.c_[hits, seconds[low].mean(1)]
            peers = [name for name in rivals if not name.startswith(OURS)]
            best, own, usual = (
                max(peers, key=lambda name: found[name]["mAA"]),
                found[OURS],
                found[peers[0]],
            )
            rows.append(
                [
                    kind,
                    "yes" if scores else "no",
                    f"{own['mAA']:.3f}",
                    f"{found[best]['mAA']:.3f} {best}",
                ]
                + [f"{own['mean_ms']:.3f}", f"{usual['mean_ms']:.2f}"]
                + [
                    ", ".join(
                        f"{usual[key] / found[name][key]:.1f}" for key in ("mean_ms", "median_ms")
                    )
                    for name in (OURS, CAPPED)
                ]
            )
    print_table(
        [
            "Model",
            "Scores",
            "mAA",
            "Best peer",
            "Mean ms",
            "USAC's",
            "Times faster: mean, median",
            "At AVX2",
        ],
        rows,
    )
    rows = []
    for (scores, name), kinds in hard.items():
        if name not in (OURS, CAPPED):
            # Each peer is compared on the models that it has.
            theirs, own = (
                np.vstack([runs[kind] for kind in kinds]).mean(0)
                for runs in (kinds, hard[scores, UNLIMITED])
            )
            if name != UNLIMITED:
                rows.append(
                    [
                        name,
                        "yes" if scores else "no",
                        f"{theirs[0]:.3f}",
                        f"{own[0]:.3f}",
                        f"{1e3 * theirs[1]:.1f}",
                        f"{1e3 * own[1]:.1f}",
                    ]
                )
    print_table(["Peer, under 20% inliers", "Scores", "Its mAA", "Ours", "Its ms", "Ours"], rows)
    if plot:
        draw(plot, summaries)


def draw(path: Path, summaries: dict[tuple[str, bool], dict[str, dict[str, float]]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure((9, 6.5), layout="constrained")
    panels = dict(zip(THRESHOLDS, figure.subplots(2, 2).flat, strict=True))
    families, handles = [OURS, "USAC", "PoseLib", "pydegensac"], {}
    for (kind, scores), found in summaries.items():
        for name, result in found.items():
            if name not in (CAPPED, UNLIMITED):
                family = name.split("_")[0]
                style = {
                    "color": f"C{families.index(family)}",
                    "fillstyle": "full" if scores else "none",
                }
                (dot,) = panels[kind].plot(result["mean_ms"], result["mAA"], "o", **style)
                handles[family + (", with scores" if scores else "")] = dot
        panels[kind].set(title=kind, xscale="log", xlabel="mean ms, one thread", ylabel="mAA")
        panels[kind].xaxis.set_major_formatter("{x:g}")
        panels[kind].grid(alpha=0.3)
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=4)
    figure.savefig(path, dpi=90)


def fit_all(problems: list[Any], **options: Any) -> list[wv.Fit]:
    return [fit(problem.task, 0, False, **options) for problem in problems]


def verifications(evaluate: Any) -> None:
    rows = []
    for kind in THRESHOLDS:
        run = partial(fit_all, evaluate.load(kind), max_iterations=ITERATIONS)
        calls = {mode: partial(run, verification=mode) for mode in ("plain", 1, "wald")}
        rows.append([kind])
        for mode, seconds in best_times(calls, 5).items():
            fits = calls[mode]()
            checks = sum(one.point_checks for one in fits) / sum(one.models for one in fits)
            rows[-1].append(f"{checks:.0f}, {1e3 * seconds / len(fits):.3f}")
    print_table(["Point checks a model, mean ms", "Plain", "T(1,1)", "Wald"], rows)


def threads(evaluate: Any) -> None:
    hard = [problem for kind in THRESHOLDS for problem in evaluate.load(kind) if is_hard(problem)]
    pairs = [(problem.task.x1, problem.task.x2) for problem in 4 * evaluate.load("homography")]
    for name, call in {
        "each problem under 20% inliers": partial(fit_all, hard),
        "a batch of homographies": partial(wv.find_batch, "homography", pairs),
    }.items():
        one, two = best_times({n: partial(with_threads, n, call) for n in (1, 2)}).values()
        print(f"Two threads on {name}: {one / two:.2f} times as fast")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with evaluate.py")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    sys.path.append(str(arguments.data))
    sys.dont_write_bytecode = True
    import evaluate

    cv2.setNumThreads(1)
    wv.set_num_threads(1)
    threads(evaluate)
    verifications(evaluate)
    compare(evaluate, arguments.seeds, arguments.plot)


if __name__ == "__main__":
    main()
