"""Structured against binary training, the solver beside dlib's, and connected segmentation.

python benches/peers/structured.py ../shared/data/objects [voc uiuc solver horses] [--plots FOLDER]
"""

import argparse
import runpy
import time
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import dlib
import numpy as np
import uiuc
from matplotlib.figure import Figure
from skimage import data
from sklearn.datasets import load_digits, make_classification
from timing import best_times, print_table

import waldvision as wv

Multiclass = runpy.run_path(str(Path(__file__).parents[2] / "examples/multiclass.py"))["Multiclass"]


def selective_search(image: Any) -> Any:
    search = cv2.ximgproc.segmentation.createSelectiveSearchSegmentation()
    search.setBaseImage(image)
    search.switchToSelectiveSearchFast()
    return search.process()


def voc(root: Path, plots: Path | None) -> None:
    training, test = (wv.read_dataset(root / "voc2007", split) for split in ("trainval", "test"))
    trainers = {
        name: partial(wv.train_localizer, objective=name) for name in ("structured", "binary")
    }
    figure, rows, cats = Figure((10, 3.2), layout="constrained"), [], []
    for label, axes in zip(("bus", "cat", "car"), figure.subplots(1, 3), strict=True):
        rows.append([label])
        for name, train in (trainers | {"WaldBoost": wv.train_detector}).items():
            start = time.perf_counter()
            model = train(training, label)
            seconds, result = time.perf_counter() - start, wv.evaluate(model, test)
            rows[-1].append(f"{result.mean_precision(11):.3f}, {seconds:.0f} s")
            axes.plot(result.recall, result.precision, label=name)
            cats += [model] * (label == "cat" and name in trainers)
        axes.set(title=label, xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1))
    print_table(["AP, training time", "Structured", "Binary", "WaldBoost"], rows)
    wv.set_num_threads(1)
    images = [sample.read() for sample in test[::50]]
    ours, theirs = best_times(
        {
            0: lambda: list(map(cats[0].detect, images)),
            1: lambda: list(map(selective_search, images)),
        },
        2,
    ).values()
    wv.set_num_threads(2)
    print(
        f"Localising: {1e3 * ours / len(images):.0f} ms, {theirs / ours:.1f} times faster than "
        "OpenCV's Selective Search\n"
    )
    if plots:
        axes.legend()
        figure.savefig(plots / "localizers.png", dpi=90)
        photo = np.pad(data.chelsea()[::2, ::2], ((70, 47), (120, 54), (0, 0)))
        outside = ~photo.any(2)
        photo[outside] = data.rocket()[:267, :400][outside]
        panels = [
            wv.plot.draw_boxes(
                wv.plot.draw_weights(cv2.GaussianBlur(model.weight_map(photo), (0, 0), 1.5), photo),
                model.detect(photo, threshold=-np.inf).boxes[:1],
            )
            for model in cats[::-1]
        ]
        wv.plot.side_by_side(panels).save(plots / "weights.jpg", quality=85)


def cars(root: Path, _: Path | None) -> None:
    model = wv.train_localizer(root / "uiuc_cars/TrainImages", "car", objective="binary")

    def find(image: Any) -> tuple[Any, Any]:
        found = model.detect(image, threshold=-1)
        return found.boxes, found.scores

    missed = [
        uiuc.misses_at_equal_error(uiuc.test_images(root / "uiuc_cars", multi), find, multi)
        for multi in (False, True)
    ]
    print("UIUC: {} of 200 missed single-scale, {} of 139 multi-scale\n".format(*missed))


class ForDlib:
    """The same callbacks. dlib's C and epsilon refer to the mean slack."""

    def __init__(self, problem: Any, X: Any, y: Any, C: float, epsilon: float) -> None:
        self.problem, self.X, self.y, self.C, self.epsilon = problem, X, y, C * len(X), epsilon
        self.num_samples, self.num_dimensions = len(X), X.shape[1] * len(problem.classes)
        self._weights = np.zeros(self.num_dimensions)

    def get_truth_joint_feature_vector(self, index: int) -> Any:
        return dlib.vector(self.problem.joint_feature(self.X[index], self.y[index]).tolist())

    def separation_oracle(self, index: int, weights: Any) -> tuple[float, Any]:
        # Converting dlib's vector is slow, so it is done only when a probe shows a change.
        if any(
            weights[i] != self._weights[i] for i in (1, len(weights) // 2 + 3, len(weights) - 2)
        ):
            self._weights = np.array(weights)
        y = self.problem.argmax(self._weights, self.X[index], self.y[index])
        return self.problem.loss(self.y[index], y), dlib.vector(
            self.problem.joint_feature(self.X[index], y).tolist()
        )


def solver(*_: object) -> None:
    digits, labels = load_digits(return_X_y=True)
    rows = []
    for name, (X, y), C in [
        ("digits", (digits / 16, labels), 0.1),
        ("digits", (digits / 16, labels), 1),
        (
            "overlapping",
            make_classification(3000, 20, n_informative=10, n_classes=5, random_state=0),
            0.01,
        ),
    ]:
        problem, y, epsilon = Multiclass(sorted(set(y.tolist()))), y.tolist(), 1e-3
        exact = wv.structured.StructuredSVM(problem, C=C, tol=1e-5).fit(X, y).objective_
        tolerance = epsilon * C * len(X) / exact
        rivals = {
            kind: partial(
                wv.structured.StructuredSVM(problem, C=C, tol=tolerance, solver=kind).fit, X, y
            )
            for kind in ("n-slack", "1-slack", "frank-wolfe")
        }
        rivals["dlib"] = partial(
            dlib.solve_structural_svm_problem, ForDlib(problem, X, y, C, epsilon)
        )
        rows.append(
            [f"{name}, C={C}", *(f"{seconds:.2f}" for seconds in best_times(rivals, 2).values())]
        )
    print_table(["Seconds", *rivals], rows)


def horses(root: Path, _: Path | None) -> None:
    def files(split: str) -> list[list[Path]]:
        return [sorted((root / "horses" / split / part).iterdir()) for part in ("images", "masks")]

    segmenter, rows = wv.segment.train_segmenter(*files("train")), []
    for method in ("plain", "largest", "connected"):
        results = []
        for image, mask in zip(*files("test"), strict=True):
            start = time.perf_counter()
            found, truth = (
                segmenter.segment(image, method=method, time_limit=1),
                wv.read_image(mask) > 127,
            )
            results.append(
                [
                    (found.mask & truth).sum() / (found.mask | truth).sum(),
                    time.perf_counter() - start,
                    found.labelling.status == "optimal",
                    len(found.labelling.foreground),
                ]
            )
        overlap, seconds, proven, nodes = np.mean(results, 0)
        rows.append([method, f"{overlap:.3f}", f"{1e3 * seconds:.0f}"])
    print_table(["Method", "Mean overlap", "Mean ms"], rows)
    print(
        f"Proved within a second on {proven:.0%} of the images, with {nodes:.0f} superpixels on "
        "average"
    )


def main() -> None:
    parts = {"voc": voc, "uiuc": cars, "solver": solver, "horses": horses}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=parts)
    parser.add_argument("--plots", type=Path)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    for name in arguments.parts:
        parts[name](arguments.data, arguments.plots)


if __name__ == "__main__":
    main()
