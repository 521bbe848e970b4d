"""Finds the UIUC cars by an implicit shape model, with and without branch and bound.

python examples/shape_model.py ../shared/data/objects/uiuc_cars cars.png
"""

import runpy
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import waldvision as wv
from waldvision import search

UIUC = runpy.run_path(str(Path(__file__).parents[1] / "benches/peers/uiuc.py"))
RATIO = 2**0.25
CAR = [0, 0, 100, 40]


def features(extractor: search.VisualWords, image: Any, scales: Any) -> search.Words:
    """The words of the image shrunk by each scale, at their places in the image itself."""
    picture, parts = Image.fromarray(image), []
    for scale in scales:
        size = np.divide(picture.size, scale).round().astype(int)
        own = extractor(picture.resize(size.tolist(), Image.Resampling.BILINEAR))
        parts.append(
            ((own.points + 0.5) * picture.size / size - 0.5, own.words, np.full(len(own), scale))
        )
    points, words, sizes = map(np.concatenate, zip(*parts, strict=True))
    return search.Words(points, words, picture.size, scales=sizes)


def vote_everywhere(model: search.ShapeModel, words: search.Words, scales: Any, step: int) -> float:
    """The baseline without bounds: each feature adds its votes to every centre that it reaches."""
    rows, columns, best = *model.votes.shape[2:], -np.inf
    shape = -(-np.array(words.size[::-1]) // step) + 1
    for scale in scales:
        own = abs(np.log(words.scales / scale)) < np.log(model.scale_step) / 2
        # A vote covers a rectangle of centres, so mark its corners and integrate.
        changes = np.diff(
            np.diff(np.pad(model.votes[words.words[own], 0], [(0, 0), (1, 1), (1, 1)])), axis=1
        )
        x, y = (
            np.floor(
                (
                    words.points[own, axis, None]
                    - (np.arange(bins + 1) / bins - 0.5) * model.size[axis] * scale
                )
                / step
                + 1
            )
            .astype(int)
            .clip(0, shape[1 - axis] - 1)
            for axis, bins in enumerate((columns, rows))
        )
        marks = np.bincount(
            (y[:, :, None] * shape[1] + x[:, None]).ravel(), changes.ravel(), shape.prod()
        )
        best = max(best, marks.reshape(shape).cumsum(0).cumsum(1)[:-1, :-1].max())
    return float(best)


def main(root: Path, picture: str) -> None:
    crops = [
        (wv.read_image(path), [CAR] * path.name.startswith("pos"))
        for path in sorted(root.glob("TrainImages/*.png"))
    ]
    crops += [(crop[:, ::-1], boxes) for crop, boxes in crops]
    extractor = search.VisualWords.learn([crop for crop, _ in crops], 1024, step=4, bins=[4])
    model = search.ShapeModel.learn(
        [(extractor(crop), boxes) for crop, boxes in crops], bins=5, scale_step=RATIO
    )

    for multi_scale, scales in ((False, [1.0]), (True, RATIO ** np.arange(-1, 5))):
        images, seconds, same = UIUC["test_images"](root, multi_scale), np.zeros(2), []

        def find(
            image: Any, scales: Any = scales, seconds: Any = seconds, same: Any = same
        ) -> tuple[Any, Any]:
            words = features(extractor, image, scales)
            start = time.perf_counter()
            (best,) = model.search(words, scales=scales, min_score=None)
            middle = time.perf_counter()
            same.append(np.isclose(vote_everywhere(model, words, scales, 2), best.score, rtol=1e-3))
            seconds += middle - start, time.perf_counter() - middle
            results = model.search(words, scales=scales, k=4)
            return [found.box for found in results], [found.score for found in results]

        missed = UIUC["misses_at_equal_error"](images, find, multi_scale)
        ours, theirs = 1000 * seconds / len(images)
        print(
            f"{len(scales)} scales: {missed} missed at equal error. The best car takes {ours:.1f} "
            f"ms, and {theirs:.1f} ms without bounds, which scores the same on "
            f"{np.mean(same):.0%} of images"
        )
    wv.plot.side_by_side(
        [wv.plot.draw_boxes(image, find(image)[0][: len(cars)]) for image, cars in images[:3]], 140
    ).save(picture)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
