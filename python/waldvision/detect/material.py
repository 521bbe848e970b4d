"""Decodes each training image once, and keeps no more of it than a fixed amount of memory allows.

What stays is a small picture of each object, and the image, or a part of it, at the scale of the
smallest objects, for mining negatives.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from waldvision.boxes import Boxes, around, middles, sides
from waldvision.data.dataset import Sample
from waldvision.data.images import Pixels, read_reduced
from waldvision.detect.cascade import ObjectClass
from waldvision.detect.geometry import fits, window_scales
from waldvision.detect.negatives import Scene
from waldvision.detect.positives import Objects
from waldvision.detect.windows import Examples
from waldvision.parallel.threads import ordered_map

if TYPE_CHECKING:
    from PIL import Image

#: Memory for all scenes and for all pictures of objects.
_SCENE_BYTES, _PICTURE_BYTES = 900e6, 400e6
#: Where a scene would get fewer pixels than this, fewer images give one.
_LEAST_SCENE_PIXELS = 240**2
#: Picture pixels for each window pixel, and the side of a picture in windows.
_DETAIL, _MARGIN = 1.4, 1.6
#: Crops along the side of a mosaic.
_MOSAIC = 6


@dataclass(frozen=True)
class Target:
    """A class to be learnt, and its names in the data."""

    spec: ObjectClass
    members: Sequence[str]

    @property
    def scene_scale(self) -> float:
        """Image pixels for each scene pixel. Classes of about one size share their scenes."""
        finest = max(1.0, self.spec.min_size / min(self.spec.object))
        return float(2 ** (math.floor(2 * math.log2(finest)) / 2))

    @property
    def picture_size(self) -> tuple[int, int]:
        width, height = self.spec.window
        return round(width * _DETAIL * _MARGIN), round(height * _DETAIL * _MARGIN)

    def boxes(self, sample: Sample) -> tuple[Boxes, Boxes]:
        """The objects to learn from, and the boxes to keep away from."""
        boxes, ignored = sample.of(self.members)
        usable = fits(boxes, self.spec)
        return boxes[usable], np.vstack([ignored, boxes[~usable]])


def is_crop(sample: Sample) -> bool:
    return len(sample.boxes) == 1 and bool(
        (sides(sample.boxes) >= 0.98 * np.array(sample.size)).all()
    )


@dataclass
class _Cuts:
    """What one image gives to one class."""

    pictures: list[Pixels]
    boxes: list[Boxes]
    scenes: list[Scene]


def collect(
    parts: Sequence[Sequence[Sample]],
    targets: Sequence[Target],
    seed: int,
    tick: Callable[[], object],
) -> list[list[Examples]]:
    """For each target, the examples in each part of the data. All pictures are RGB."""
    samples = [sample for part in parts for sample in part]
    pixels = _SCENE_BYTES / 3 / len({target.scene_scale for target in targets}) / len(samples)
    counts = [sum(len(target.boxes(sample)[0]) for sample in samples) for target in targets]
    shares = [
        _PICTURE_BYTES / len(targets) / (3 * math.prod(target.picture_size) * max(count, 1))
        for target, count in zip(targets, counts, strict=True)
    ]

    def cut(job: tuple[int, Sample]) -> list[_Cuts]:
        rng = np.random.default_rng([seed, job[0]])
        return _cut(job[1], targets, shares, pixels, rng)

    results, first = [list[Examples]() for _ in targets], 0
    for part in parts:
        cuts = []
        for one in ordered_map(cut, enumerate(part, first)):
            cuts.append(one)
            tick()
        first += len(part)
        for index, (target, result) in enumerate(zip(targets, results, strict=True)):
            own = [one[index] for one in cuts]
            result.append(_examples(own, part, target, np.random.default_rng([seed, first])))
    return results


def _cut(
    sample: Sample,
    targets: Sequence[Target],
    shares: Sequence[float],
    scene_pixels: float,
    rng: np.random.Generator,
) -> list[_Cuts]:
    from PIL import Image

    chosen = []
    for target, share in zip(targets, shares, strict=True):
        boxes = target.boxes(sample)[0]
        chosen.append(boxes[rng.random(len(boxes)) < share])
    wants_scene = rng.random() * _LEAST_SCENE_PIXELS < scene_pixels and not is_crop(sample)
    scales = {target.scene_scale for target in targets if wants_scene}
    details = (window_scales(b, t.spec) / _DETAIL for b, t in zip(chosen, targets, strict=True))
    finest = min([*scales, *np.concatenate(list(details))], default=None)
    if finest is None:
        return [_Cuts([], [], []) for _ in targets]
    from_file = sample.pixels is None and sample.path
    image = Image.fromarray(read_reduced(from_file, max(1, finest)) if from_file else sample.read())

    parts = {}
    for scale in sorted(scales):
        region = _scene_region(sample, max(scene_pixels, _LEAST_SCENE_PIXELS) * scale**2, rng)
        size = np.maximum(sides(region)[0] / scale, 1).round().astype(int)
        parts[scale] = _resampled(image, sample, region[0], size.tolist()), region
    return [
        _Cuts(
            *_pictures(image, sample, boxes, target),
            [_scene(*parts[target.scene_scale], sample, target)] if parts else [],
        )
        for target, boxes in zip(targets, chosen, strict=True)
    ]


def _resampled(image: Image.Image, sample: Sample, region: Boxes, size: Sequence[int]) -> Pixels:
    """A region, given in the sample's pixels, of an image that may have been reduced."""
    from PIL import Image

    region = region * np.tile(np.divide(image.size, sample.size), 2)
    outer = np.r_[np.floor(region[:2]), np.ceil(region[2:])].astype(int)
    inner = outer.clip(0, np.tile(image.size, 2))
    if (outer != inner).any():
        # The scanner repeats an image's edge. Around a crop, that would give the object away.
        left, top, right, bottom = abs(outer - inner)
        padding = [(top, bottom), (left, right), (0, 0)][: 2 + (image.mode == "RGB")]
        part = np.asarray(image.crop(tuple(inner.tolist())))
        image = Image.fromarray(np.pad(part, padding, "reflect" if is_crop(sample) else "edge"))
        region = region - np.tile(outer[:2], 2)
    shrinks = region[2] - region[0] > size[0]
    method = Image.Resampling.HAMMING if shrinks else Image.Resampling.BILINEAR
    resized = image.resize((size[0], size[1]), method, tuple(region.tolist()), reducing_gap=2)
    return np.asarray(resized.convert("RGB"))


def _pictures(
    image: Image.Image, sample: Sample, boxes: Boxes, target: Target
) -> tuple[list[Pixels], list[Boxes]]:
    size, scales = (
        np.array(target.picture_size),
        window_scales(boxes, target.spec)[:, None] / _DETAIL,
    )
    regions = around(middles(boxes), size * scales)
    pictures = [_resampled(image, sample, region, target.picture_size) for region in regions]
    return pictures, list(around(size / 2, sides(boxes) / scales))


def _scene_region(sample: Sample, most: float, rng: np.random.Generator) -> Boxes:
    """The whole image, or a part of it, which half of the time is around an object."""
    whole = np.array(sample.size)
    shorter = min(whole.min(), math.sqrt(most))
    size = np.minimum(whole, np.where(whole == whole.min(), math.sqrt(most), most / shorter))
    middle = rng.uniform(size / 2, whole - size / 2)
    if len(sample.boxes) and rng.random() < 0.5:
        middle = rng.choice(middles(sample.boxes)).clip(size / 2, whole - size / 2)
    return around(middle[None], size[None]).clip(0, np.tile(whole, 2))


def _scene(pixels: Pixels, region: Boxes, sample: Sample, target: Target) -> Scene:
    boxes, ignored = target.boxes(sample)
    zoom = np.tile(pixels.shape[1::-1] / sides(region), 2)

    def moved(boxes: Boxes) -> Boxes:
        # The window that finds an oddly shaped object can overlap its box quite little.
        shaped = around(
            middles(boxes), window_scales(boxes, target.spec)[:, None] * target.spec.object
        )
        return np.ascontiguousarray((np.vstack([boxes, shaped]) - np.tile(region[:, :2], 2)) * zoom)

    return Scene(pixels, moved(boxes), moved(ignored))


def _examples(
    cuts: Sequence[_Cuts], samples: Sequence[Sample], target: Target, rng: np.random.Generator
) -> Examples:
    pictures = np.array([picture for cut in cuts for picture in cut.pictures], np.uint8)
    objects = Objects.of(pictures, np.reshape([box for cut in cuts for box in cut.boxes], (-1, 4)))
    scenes = [scene for cut in cuts for scene in cut.scenes]
    crops = [c.pictures[0] for c, s in zip(cuts, samples, strict=True) if c.pictures and is_crop(s)]
    return Examples(objects, scenes + _mosaics(crops, scenes, target, rng))


def _mosaics(
    crops: Sequence[Pixels], scenes: Sequence[Scene], target: Target, rng: np.random.Generator
) -> list[Scene]:
    """Crops tiled with pieces of background, so that windows half on an object can be mined."""
    width, height = (round(side * _DETAIL) for side in target.spec.object)
    left, top = (np.subtract(target.picture_size, (width, height)) // 2).tolist()
    empty = [scene.pixels for scene in scenes if len(scene.objects) + len(scene.ignored) == 0]
    mosaics, crops = [], [crops[index] for index in rng.permutation(len(crops))[:2000]]
    while crops and empty:
        pixels, boxes = np.empty((_MOSAIC * height, _MOSAIC * width, 3), np.uint8), []
        for y, x in np.indices((_MOSAIC, _MOSAIC)).reshape(2, -1).T * (height, width):
            if crops and rng.random() < 0.5:
                tile = crops.pop()[top : top + height, left : left + width]
                boxes.append([x, y, x + width, y + height])
            else:
                source = empty[rng.integers(len(empty))]
                rows, columns = (
                    (rng.integers(max(1, have - need + 1)) + np.arange(need)) % have
                    for have, need in zip(source.shape, (height, width), strict=False)
                )
                tile = source[rows[:, None], columns]
            pixels[y : y + height, x : x + width] = tile
        mosaics.append(Scene(pixels, np.array(boxes, np.float64).reshape(-1, 4)))
    return mosaics


def in_grey(parts: Sequence[Sequence[Examples]]) -> list[list[Examples]]:
    """The same examples without colour. Scenes that were shared stay so."""
    from PIL import Image

    done: dict[int, Pixels] = {}

    def grey(pixels: Pixels) -> Pixels:
        if id(pixels) not in done:
            flat = Image.fromarray(pixels.reshape(-1, pixels.shape[-2], 3)).convert("L")
            done[id(pixels)] = np.asarray(flat).reshape(*pixels.shape[:-1], 1)
        return done[id(pixels)]

    return [
        [
            Examples(
                replace(examples.objects, pictures=grey(examples.objects.pictures)),
                [replace(scene, pixels=grey(scene.pixels)) for scene in examples.scenes],
            )
            for examples in own
        ]
        for own in parts
    ]
