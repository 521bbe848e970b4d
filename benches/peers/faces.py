"""The face detector beside OpenCV's Haar cascade, dlib and YuNet: time, recall and scaling.

python benches/peers/faces.py ../shared/data/faces [--plot docs/images/recall-time.png]
"""

import argparse
import resource
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import dlib
import numpy as np
import yuface
from timing import at_level, best_times, print_table, with_threads

import waldvision as wv
from waldvision import _core

#: Takes a grey image; gives rows of x, y, width, height and score.
Finder = Callable[[Any], Any]
FACE = wv.Detector.pretrained("face")
HAAR = "OpenCV Haar alt2"


def ours(image: Any, **options: Any) -> Any:
    found = FACE.detect(image, min_size=24, scale_step=1.2, **options)
    return np.c_[found.boxes[:, :2], found.boxes[:, 2:] - found.boxes[:, :2], found.scores]


def peers() -> dict[str, Finder]:
    cascade = cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_alt2.xml")
    hog = dlib.get_frontal_face_detector()

    def haar(image: Any) -> Any:
        boxes, counts = cascade.detectMultiScale2(image, 1.2, 1, minSize=(24, 24))
        return np.c_[np.reshape(boxes, (-1, 4)), np.ravel(counts)]

    def dlib_hog(image: Any, least: int) -> Any:
        zoom = 80 / least
        boxes, scores, _ = hog.run(cv2.resize(image, None, fx=zoom, fy=zoom), 0, -0.5)
        edges = [[box.left(), box.top(), box.width(), box.height()] for box in boxes]
        return np.c_[np.reshape(edges, (-1, 4)) / zoom, scores]

    def yunet(image: Any) -> Any:
        scores, boxes, _ = yuface.detect(cv2.cvtColor(image, cv2.COLOR_GRAY2BGR), conf=0.2)
        return np.c_[np.reshape(boxes, (-1, 4)), np.ravel(scores)]

    return {
        HAAR: haar,
        "dlib HOG, faces from 24 px": partial(dlib_hog, least=24),
        "dlib HOG, faces from 40 px": partial(dlib_hog, least=40),
        "YuNet (yuface)": yunet,
    }


def compare(root: Path, frames: list[Any], plot: Path | None) -> None:
    import evaluate

    sets = [evaluate.TestSet.load(root / "test" / name) for name in ("fddb_dev", "mit_cmu")]
    rates = {f"waldvision, miss_rate={rate}": rate for rate in FACE.miss_rates}
    finders = {
        "waldvision": ours,
        **{
            f"waldvision, {level}": partial(at_level, level, ours)
            for level in _core.simd_levels()[-2::-1]
        },
        **{name: partial(ours, miss_rate=rate) for name, rate in rates.items()},
        **peers(),
    }
    turns = [best_times({k: partial(find, f) for k, find in finders.items()}) for f in frames]
    times = {name: 1000 * np.mean([turn[name] for turn in turns]) for name in finders}
    recalls = {}
    for name, find in finders.items():
        ranked = partial(find, threshold=-np.inf) if name in ("waldvision", *rates) else find
        if ranked is not find or not name.startswith("waldvision"):
            recalls[name] = [
                evaluate.evaluate(data, evaluate.run(data, ranked), [budget]).recall[budget]
                for data, budget in zip(sets, (100, 10), strict=True)
            ]
    print_table(
        ["Detector", "ms a frame", "Times faster than Haar", "FDDB dev", "MIT+CMU"],
        (
            [name, f"{time:.2f}", f"{times[HAAR] / time:.1f}"]
            + [f"{recall:.3f}" for recall in recalls.get(name, recalls["waldvision"])]
            for name, time in times.items()
        ),
    )
    default = evaluate.evaluate(sets[0], evaluate.run(sets[0], ours), [10**6])
    print(
        f"Default threshold on FDDB dev: recall {default.recall[10**6]:.3f}, "
        f"{default.false_positives / len(sets[0].faces):.3f} false positives an image"
    )
    found = FACE.detect_batch(frames)
    ferns = sum(one.evaluations for one in found) / sum(one.windows for one in found)
    print(f"Weak classifiers a window: {ferns:.2f}\n")
    if plot:
        draw(plot, {name: (times[name], recalls[name][0]) for name in recalls}, rates)


def draw(path: Path, points: dict[str, tuple[float, float]], rates: dict[str, float]) -> None:
    from matplotlib.figure import Figure

    axes = Figure((7, 4), layout="constrained").subplots()
    axes.plot(
        *np.transpose([points[name] for name in rates]), "o-", label="waldvision, by miss_rate"
    )
    for name, point in points.items():
        if name in rates:
            axes.annotate(rates[name], point, (4, -11), textcoords="offset points", fontsize=8)
        elif name != "waldvision":
            axes.plot(*point, "s", label=name)
    axes.set(xscale="log", xlabel="ms for a 640x480 frame, one thread")
    axes.set(ylabel="FDDB dev recall at 100 false positives")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    axes.legend(fontsize=8)
    axes.figure.savefig(path, dpi=100)


def scaling(frames: list[Any]) -> None:
    mosaic = np.block([frames[:2], frames[2:]])
    images = {
        "7680x6720 (52 megapixels)": np.tile(mosaic, (7, 6)),
        "3840x2160": np.tile(mosaic, (3, 3))[:2160],
    }
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    largest = next(iter(images.values()))
    ours(largest)
    grown = 1024 * (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
    print(f"Peak memory beyond the largest image: {grown / largest.size:.2f} bytes a pixel\n")
    jobs = {name: (partial(ours, image), image.size) for name, image in images.items()}
    jobs["640x480"] = (lambda: list(map(ours, frames)), 4 * frames[0].size)
    jobs["640x480, batch of 64"] = (partial(FACE.detect_batch, 16 * frames), 64 * frames[0].size)
    rows = []
    for name, (call, pixels) in jobs.items():
        one, two = best_times({n: partial(with_threads, n, call) for n in (1, 2)}, 15).values()
        rows.append([name, f"{1e9 * one / pixels:.2f}", f"{one / two:.2f}"])
    print_table(["Input", "ns a pixel, one thread", "Gain from two threads"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with evaluate.py and test/")
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    sys.path.append(str(arguments.data))
    sys.dont_write_bytecode = True
    cv2.setNumThreads(1)
    wv.set_num_threads(1)
    frames = [wv.read_image(path) for path in sorted(arguments.data.glob("test/frames/*.jpg"))]
    scaling(frames)
    compare(arguments.data, frames, arguments.plot)


if __name__ == "__main__":
    main()
