"""From labelled images to the scenes that a localizer is trained on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from waldvision.boxes import Boxes, areas, sides
from waldvision.data.dataset import Sample
from waldvision.localize.objectives import Example
from waldvision.localize.scenes import Scene
from waldvision.localize.scorer import Shape

#: Images are scaled such that the median object's mean side lies between these, in pixels.
_OBJECT_SIDES = (60, 200)
#: Cells along a smallish object's shorter side, and along an image's longer one: the fewest that
#: place a box well enough, and the most that are worth their time.
_OBJECT_CELLS, _IMAGE_CELLS = np.array([3, 7]), np.array([28, 64])
#: Crops along each side of a mosaic, and how many mosaics each is in.
_MOSAIC, _COPIES = 4, 2


def choose_zoom(boxes: Boxes) -> float:
    side = float(np.median(np.sqrt(areas(boxes))))
    return float(np.clip(np.clip(side, *_OBJECT_SIDES) / side, 1e-3, 2))


def choose_span(boxes: Boxes, samples: Sequence[Sample], step: float) -> int:
    """Words along a cell's side. ``step`` is their distance in the images' own pixels."""
    coarse, fine = np.quantile(sides(boxes).min(1), 0.4) / _OBJECT_CELLS
    quick, slow = np.median([max(one.size) for one in samples]) / _IMAGE_CELLS
    return max(1, round(float(min(max(fine, quick), max(coarse, slow))) / step))


def choose_shape(examples: Sequence[Example], one_size: bool) -> Shape:
    lengths = sides(np.array([box for one in examples for box in one.objects], float))
    if one_size:
        width, height = np.median(lengths, 0).round().astype(int).tolist()
        return Shape((width, height), (width, height))
    least, most = (
        np.quantile(lengths, 0.05, 0).astype(int).tolist(),
        np.ceil(1.5 * lengths.max(0)).astype(int).tolist(),
    )
    narrow, wide = np.quantile(lengths[:, 0] / lengths[:, 1], [0.02, 0.98]).tolist()
    return Shape(tuple(least), tuple(most), narrow / 1.1, wide * 1.1)


def default_levels(shape: Shape, one_size: bool) -> list[tuple[int, int]]:
    """Objects of one size and shape are rigid enough for a fine grid."""
    if not one_size:
        return [(1, 1), (3, 3)]
    stretch = np.sqrt(shape.min_size[0] / shape.min_size[1]) ** np.array([1, -1])
    return [
        tuple((n * stretch).round().clip(1, np.minimum(shape.min_size, 32)).astype(int).tolist())
        for n in (3.2, 6.4)
    ]


def example(scene: Scene, sample: Sample, members: Sequence[str]) -> Example:
    objects, ignored = map(scene.to_grid, sample.of(members))
    return Example(
        scene, list(map(tuple, objects.tolist())), np.vstack([objects, ignored]).astype(float)
    )


def mirrored(sample: Sample) -> Sample:
    """The sample with mirrored boxes. Its pixels stay as they are."""

    def flipped(boxes: Boxes) -> Boxes:
        return np.asarray(boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + 2 * (sample.size[0], 0))

    return replace(sample, boxes=flipped(sample.boxes), ignored=flipped(sample.ignored))


def mosaics(crops: Sequence[Sample], size: Sequence[int], seed: int) -> list[Sample]:
    """Bare crops tiled at random, which gives objects surroundings and the search room to err.

    Backgrounds that are much larger than the crops are kept as they are.
    """
    from PIL import Image

    rng, (width, height) = np.random.default_rng(seed), size
    is_tile = [len(one.boxes) > 0 or np.prod(one.size) < 4 * width * height for one in crops]
    tiles = [
        (one, Image.fromarray(one.read()).convert("RGB").resize((width, height)))
        for one, tile in zip(crops, is_tile, strict=True)
        if tile
    ]
    order, made = np.concatenate([rng.permutation(len(tiles)) for _ in range(_COPIES)]), []
    for chosen in np.array_split(order, -(-len(order) // _MOSAIC**2)):
        # Sizes and places vary as they do between the steps of a search.
        across, down = (np.array(size) * rng.uniform(0.94, 1.06)).round().astype(int).tolist()
        x, y = rng.integers(0, 8, 2).tolist()
        canvas = Image.new(
            "RGB", (x + across * _MOSAIC + 4, y + down * -(-len(chosen) // _MOSAIC) + 4), "grey"
        )
        boxes, labels = [], []
        for place, index in enumerate(chosen):
            left, top = x + place % _MOSAIC * across, y + place // _MOSAIC * down
            canvas.paste(
                tiles[index][1].resize((across, down), Image.Resampling.BILINEAR), (left, top)
            )
            for label in tiles[index][0].labels:
                boxes.append((left, top, left + across, top + down))
                labels.append(label)
        none = np.empty((0, 4)), np.empty(0, str)
        made.append(
            Sample(
                None,
                canvas.size,
                np.array(boxes, float).reshape(-1, 4),
                np.array(labels, str),
                *none,
                pixels=np.asarray(canvas),
            )
        )
    return made + [one for one, tile in zip(crops, is_tile, strict=True) if not tile]
