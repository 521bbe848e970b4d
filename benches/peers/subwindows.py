"""Subwindow search beside Kadane's scan, sliding windows and exhaustive search.

python benches/peers/subwindows.py ../shared/data/objects [--plot docs/images/search-time.png]
"""

import argparse
import resource
import subprocess
import time
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from timing import best_times, print_table, with_threads

import waldvision as wv
from waldvision import search


def kadane(weights: Any) -> tuple[float, float]:
    """The best sum and the seconds, by benches/kadane.rs, turned the faster way."""
    weights = weights.T if len(weights) > len(weights.T) else weights
    data = np.r_[weights.shape[::-1], weights.ravel()].tobytes()
    command = ["cargo", "run", "--quiet", "--release", "--bin", "kadane"]
    score, seconds = subprocess.run(
        command, input=data, cwd=Path(__file__).parent, check=True, capture_output=True
    ).stdout.split()
    return float(score), float(seconds)


def seconds(call: Any, *arguments: Any, **options: Any) -> float:
    return best_times({0: partial(call, *arguments, **options)}, 3)[0]


def point_sets(root: Path) -> tuple[Any, list[search.Words]]:
    with np.load(root / "ess_maps/cat_bow.npz") as file:
        rows = [file[name] for name in file if name != "weights"]
        return file["weights"], [search.Words(own[:, :2], own[:, 2], (500, 375)) for own in rows]


def dense(words: search.Words, weights: Any) -> Any:
    out = np.zeros(words.size[::-1])
    np.add.at(out, tuple(words.points.astype(int).T[::-1]), weights[words.words])
    return out


def plain_sums(maps: list[Any]) -> None:
    rng, rows = np.random.default_rng(0), []
    for name, group in {
        "ess_maps": maps,
        "Noise": [rng.normal(size=(375, 500)) for _ in range(3)],
        "Flat": [np.full((375, 500), value) for value in (0.1, 0.0, -0.1)],
        "Tied: chequers and stripes": [
            np.tile(tile, (188, 250))[:375]
            for tile in ([[1.0, -1], [-1, 1]], [[1.0, 1], [-1, -1]], [[1.0, -1], [1, -1]])
        ],
    }.items():
        times = []
        for weights in group:
            score, theirs = kadane(weights)
            assert np.isclose(max(wv.best_box(weights).score, 0), score)
            times.append([1e3 * seconds(wv.best_box, weights), 1e3 * theirs])
        ratios = np.divide(*np.transpose(times)[::-1])
        rows.append(
            [name, *np.median(times, 0).round(2), f"{np.median(ratios):.1f}", f"{ratios.min():.1f}"]
        )
    print_table(["500x375", "Median ms", "Kadane's", "Times faster: median", "Worst"], rows)


def enlarged(weights: Any, width: int, height: int, rng: Any) -> Any:
    """The same scene at another resolution: its local mean weight, with fresh noise as strong."""
    means = cv2.resize(cv2.GaussianBlur(weights, (0, 0), 6), (width, height))
    return means + weights.std() * rng.normal(size=means.shape)


def growth(maps: list[Any], plot: Path | None) -> None:
    rng, rows = np.random.default_rng(0), []
    for size in [(100, 100), (250, 200), (500, 375), (1000, 750), (2000, 1500), (4000, 3000)]:
        own = [enlarged(weights, *size, rng) for weights in maps[:15:3]]
        times = [seconds(wv.best_box, weights) for weights in own]
        lost = [slid_loss(weights, limit) for weights, limit in zip(own, times, strict=True)]
        rows.append([size, 1e3 * np.median(times), 1e3 * kadane(own[0])[1], np.mean(lost)])
    print_table(
        ["Map", "Median ms", "ns a pixel", "Kadane's ms", "Score that a sliding window loses"],
        (
            [
                "{}x{}".format(*size),
                f"{ours:.2f}",
                f"{1e6 * ours / np.prod(size):.1f}",
                f"{theirs:.2f}",
                f"{lost:.1%}",
            ]
            for size, ours, theirs, lost in rows
        ),
    )
    gains = [
        np.divide(
            *best_times(
                {n: partial(with_threads, n, partial(wv.best_box, weights)) for n in (1, 2)}
            ).values()
        )
        for weights in own
    ]
    print(
        f"Two threads on 4000x3000: {np.median(gains):.2f} times as fast, at least "
        f"{min(gains):.2f}\n"
    )
    if plot:
        from matplotlib.figure import Figure

        axes = Figure((7, 4), layout="constrained").subplots()
        pixels = np.array([np.prod(row[0]) for row in rows])
        axes.loglog(pixels, [row[1] for row in rows], "o-", label="best_box")
        axes.loglog(pixels, [row[2] for row in rows], "s-", label="Kadane's scan")
        axes.loglog(pixels, rows[2][1] * pixels / pixels[2], ":", color="grey", label="linear")
        axes.set(xlabel="pixels", ylabel="ms, one thread")
        axes.legend()
        axes.figure.savefig(plot, dpi=100)


def slid_loss(weights: Any, limit: float) -> float:
    """With the finest grid that takes as long. Building its table is not counted."""
    table = seconds(search.sliding_window, weights, step=1, max_steps=0)
    each = (seconds(search.sliding_window, weights, step=1, max_steps=10**7) - table) / 10**7
    step = int(np.ceil((weights.size**2 / 4 / (limit / each)) ** 0.25))
    return 1 - search.sliding_window(weights, step=step).score / wv.best_box(weights).score


def pyramids(weights: Any, images: list[search.Words]) -> None:
    rng, ratios, times = np.random.default_rng(0), [], []
    for words in images[::3]:
        quality = search.SpatialPyramid(words, weights * rng.uniform(0, 1, (30, len(weights))), 4)
        # Boxes of every size, in the order that suits the cache best.
        sample = partial(
            search.sliding_window,
            quality,
            step=1,
            sizes=rng.integers(1, words.size, (20, 2)).tolist(),
        )
        each = (seconds(sample) - seconds(sample, max_steps=0)) / sample().steps
        times.append(seconds(wv.best_box, quality))
        # A scan that needs no bound would read one table where this reads two.
        ratios.append(each / 2 * np.prod([n * (n + 1) / 2 for n in words.size]) / times[-1])
    print(
        f"4 levels: median {1e3 * np.median(times):.0f} ms, {np.median(ratios):.0f} times faster "
        f"than every box, at least {min(ratios):.0f}"
    )


def deepest_pyramid(root: Path) -> None:
    """A word at every pixel of the largest UIUC image, which is the worst case."""
    size = max(
        (sample.shape for sample in map(wv.read_image, root.glob("uiuc_cars/Test*/*.png"))),
        key=np.prod,
    )
    rng, start = np.random.default_rng(0), time.perf_counter()
    quality = search.SpatialPyramid(
        search.Words.from_map(rng.integers(1000, size=size)), rng.normal(size=(385, 1000)), 10
    )
    found = wv.best_box(quality, max_steps=200_000)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    print(
        f"10 levels on {size[1]}x{size[0]}: {peak:.0f} MB in all, "
        f"{time.perf_counter() - start:.1f} s for {found.steps} steps"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with ess_maps/ and uiuc_cars/")
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    wv.set_num_threads(1)
    deepest_pyramid(arguments.data)
    weights, images = point_sets(arguments.data)
    maps = [dense(words, weights) for words in images]
    plain_sums(maps)
    growth(maps, arguments.plot)
    pyramids(weights, images)


if __name__ == "__main__":
    main()
