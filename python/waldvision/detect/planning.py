"""From a data set and the user's few wishes to a recipe and examples for each class."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from waldvision import _core
from waldvision.boost.waldboost import Boosting
from waldvision.data.dataset import Sample
from waldvision.detect.appearance import choose_jitter, has_color
from waldvision.detect.geometry import choose_class
from waldvision.detect.holdout import hold_out
from waldvision.detect.material import Target, collect, in_grey, is_crop
from waldvision.detect.negatives import Mining
from waldvision.detect.training import Recipe
from waldvision.detect.windows import Examples, FernSearch

LEAST_OBJECTS = 5
#: Memory for the planes of the training and held-out pools.
_POOL_BYTES = 1e9
#: Bytes that a pool needs for each pixel of a window, at most.
_BYTES_A_PIXEL = 8


@dataclass(frozen=True, kw_only=True)
class Wishes:
    """The overrides of ``train_detector``. ``None`` leaves the choice to the data."""

    window: tuple[int, int] | None
    min_size: float | None
    max_size: float | None
    mirror: bool | None
    rotate: bool | None
    jitter: float
    color: bool | None
    stages: int | None
    miss_rate: float
    seed: int

    def __post_init__(self) -> None:
        def within(value: object, low: float, high: float, kind: type = Real) -> bool:
            return isinstance(value, kind) and bool(low <= np.array(value) <= high)

        window = self.window or (8, 8)
        even = np.shape(window) == (2,) and all(
            within(n, 8, 128, Integral) and n % 2 == 0 for n in window
        )
        least = 1 if self.min_size is None else self.min_size
        rules = [
            ("window", even, "an even width and height, each from 8 to 128"),
            ("min_size", within(least, 1, 1e6), "at least 1 pixel"),
            (
                "max_size",
                self.max_size is None or within(self.max_size, least, 1e9),
                "at least min_size",
            ),
            ("jitter", within(self.jitter, 0, 3), "from 0 to 3"),
            (
                "stages",
                self.stages is None or within(self.stages, 1, _core.MAX_FERNS, Integral),
                f"a whole number from 1 to {_core.MAX_FERNS}",
            ),
            ("miss_rate", within(self.miss_rate, 0.001, 0.5), "from 0.001 to 0.5"),
            ("seed", within(self.seed, 0, 2**63, Integral), "a whole number from 0"),
        ]
        for name, holds, rule in rules:
            if not holds:
                raise ValueError(f"{name} must be {rule}, not {getattr(self, name)!r}")


@dataclass(frozen=True)
class Task:
    """All that the training of one class needs."""

    recipe: Recipe
    training: Examples
    held_out: Examples
    #: Boxes that are too small, too large or too oddly shaped for the window.
    misfits: int


def plan(
    samples: Sequence[Sample],
    classes: Mapping[str, Sequence[str]],
    wishes: Wishes,
    tick: Callable[[], object],
) -> tuple[list[Task], list[Sample]]:
    """A task for each class, and the held-out images. ``tick`` is called for each image read."""
    targets = [_target(label, members, samples, wishes) for label, members in classes.items()]
    counts = np.array([[len(target.boxes(sample)[0]) for target in targets] for sample in samples])
    for target, column in zip(targets, counts.T, strict=True):
        _check_enough(target, column.tolist())
    parts = hold_out(samples, counts, wishes.seed)
    if all(map(is_crop, samples)):
        raise ValueError(
            "every image is a crop of an object, so there is no background to tell it from; "
            "give a folder of images without the object as backgrounds (--backgrounds)"
        )
    examples = collect(parts, targets, wishes.seed, tick)
    for target, own in zip(targets, examples, strict=True):
        if not all(len(part.objects.rows) and part.scenes for part in own):
            raise ValueError(
                f"too few images to hold out both a {target.spec.label!r} and some background; "
                "label more images, or add backgrounds"
            )
    color = wishes.color
    if color is None:
        color = any(has_color(own[0].objects.pictures) for own in examples)
    tasks = []
    for target, own, used in zip(
        targets, examples if color else in_grey(examples), counts.sum(0), strict=True
    ):
        total = sum(len(sample.of(target.members)[0]) for sample in samples)
        tasks.append(
            Task(_recipe(target, own[0], color, wishes), own[0], own[1], total - int(used))
        )
    return tasks, parts[1]


def _target(
    label: str, members: Sequence[str], samples: Sequence[Sample], wishes: Wishes
) -> Target:
    boxes = [sample.of(members)[0] for sample in samples]
    if not any(map(len, boxes)):
        raise ValueError(f"every {label!r} is in the test split, which is not trained on")
    spec = choose_class(
        label,
        np.vstack(boxes),
        cropped=all(
            is_crop(sample) for sample, own in zip(samples, boxes, strict=True) if len(own)
        ),
        window=wishes.window,
        min_size=wishes.min_size,
        max_size=wishes.max_size,
    )
    return Target(spec, members)


def _check_enough(target: Target, counts: Sequence[int]) -> None:
    objects, images, spec = sum(counts), np.count_nonzero(counts), target.spec
    if objects < LEAST_OBJECTS or images < 2:
        raise ValueError(
            f"{spec.label!r} has {objects} usable boxes (from {spec.min_size:g} pixels) in "
            f"{images} images, and training needs at least {LEAST_OBJECTS} in 2; label more, or "
            "leave the class out with label"
        )


def _recipe(target: Target, examples: Examples, color: bool, wishes: Wishes) -> Recipe:
    spec, count = target.spec, len(examples.objects.rows)
    square = 0.85 < spec.object[0] / spec.object[1] < 1 / 0.85
    jitter = choose_jitter(
        examples.objects, square=square, mirror=wishes.mirror, rotate=wishes.rotate
    )
    # Effort grows with the root of the data, and stays within memory.
    effort = float(np.clip(np.sqrt(count / 100), 1, 12))
    pool = int(min(6000 * effort, _POOL_BYTES / 4 / _BYTES_A_PIXEL / np.prod(spec.window)))
    pixels = sum(scene.pixels[..., 0].size for scene in examples.scenes)
    smallest = spec.min_size / target.scene_scale
    return Recipe(
        spec=spec,
        stages=wishes.stages or round(400 * effort),
        overrun=np.inf if wishes.stages else 3,
        jitter=jitter.scaled(wishes.jitter),
        mining=Mining(
            smallest=(max(1, 0.7 * smallest), 1.2 * smallest),
            turned=0.25,
            overlap=0.35,
            passes=float(np.clip(30e6 * effort / pixels, 0.25, 16)),
        ),
        search=FernSearch(
            planes=("intensity", "gradient", *(["chroma"] if color else [])),
            samples=round(1024 * effort),
            candidates=512,
        ),
        boosting=Boosting(
            pool=(pool, pool),
            held_out_pool=(pool, pool // 3),
            shrinkage=0.25,
            weight_cap=30,
            renew_positives=50,
        ),
        miss_rate=wishes.miss_rate,
        miss_rates=tuple(sorted({wishes.miss_rate, 0.02})),
        box_ferns=100,
        box_samples=pool,
    )
