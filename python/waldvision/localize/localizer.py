"""The trained localizer."""

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from waldvision import _core
from waldvision.boxes import Boxes, sides, suppress
from waldvision.data.archive import Archived, Contents
from waldvision.data.arrays import Floats, as_finite, as_whole
from waldvision.data.files import StrPath
from waldvision.data.images import ImageLike, Pixels, crop, read_image
from waldvision.detect.detections import Detections
from waldvision.detect.finder import Finder
from waldvision.localize.scenes import Describer, FeatureFunction, Scene
from waldvision.localize.scorer import Scorer, Shape
from waldvision.parallel.threads import ordered_map
from waldvision.search.options import settings
from waldvision.search.qualities import as_levels
from waldvision.search.vocabulary import VisualWords

_SCALE_STEP = 1.15


@dataclass(frozen=True)
class ObjectClass:
    label: str
    scorer: Scorer
    shape: Shape
    threshold: float = 0.0


def _missing(_: Pixels) -> ArrayLike:
    raise ValueError(
        "this localizer was trained with a feature function; give it to Localizer.load as features"
    )


class Localizer(Archived, Finder):
    """Finds the boxes that an SVM scores highest. Immutable, and safe to share between threads.

    :func:`waldvision.train_localizer` makes one. A model of ``one_size``, which was trained on bare
    crops, searches an image pyramid.
    """

    _KIND = "localizer"

    def __init__(
        self,
        describer: Describer,
        classes: Sequence[ObjectClass],
        *,
        one_size: bool,
        info: Mapping[str, Any],
    ) -> None:
        self._describer, self._classes, self._one_size, self._info = (
            describer,
            tuple(classes),
            one_size,
            copy.deepcopy(dict(info)),
        )

    @classmethod
    def load(cls, source: StrPath | bytes, features: FeatureFunction | None = None) -> Self:
        """Read a model. A file holds no code, so give ``features`` if training was given them."""
        model = super().load(source)
        if features is not None:
            if isinstance(model._describer.features, VisualWords):
                raise ValueError("this localizer uses visual words, so it takes no features")
            model._describer = Describer(features, model._describer.zoom, 1)
        return model

    def __reduce__(self) -> tuple[Callable[..., Self], tuple[Any, ...]]:
        features = self._describer.features
        return type(self).load, (
            self.to_bytes(),
            None if isinstance(features, VisualWords) else features,
        )

    def __repr__(self) -> str:
        return f"<Localizer of {', '.join(map(repr, self.labels))}>"

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(own.label for own in self._classes)

    @property
    def facts(self) -> dict[str, Any]:
        """A copy of the model's settings and training record."""
        return copy.deepcopy(self._contents()[0])

    def detect(
        self,
        image: ImageLike,
        *,
        min_size: float | None = None,
        max_size: float | None = None,
        region: Sequence[float] | None = None,
        scale_step: float | None = None,
        threshold: float | None = None,
        miss_rate: float | None = None,
        max_objects: int | None = None,
        proposals: ArrayLike | None = None,
        bgr: bool = False,
    ) -> Detections:
        """Find the objects in an image. The keywords are those of :meth:`Detector.detect`.

        The search is exact, so it meets any ``miss_rate``. ``scale_step`` matters only to a model
        of one size. ``max_objects``, for each class, is by default one more than a crowded training
        image had. With (N, 4) ``proposals``, those boxes are scored in place of a search.
        """
        pixels, corner = crop(read_image(image, bgr=bgr), region)
        least, most, step = (
            min_size or 0,
            math.inf if max_size is None else max_size,
            scale_step or _SCALE_STEP,
        )
        if not (0 <= least <= most and least < math.inf and 1.01 <= step <= 16) or math.isnan(
            threshold or 0
        ):
            raise ValueError(
                "min_size and max_size must be in order, scale_step from 1.01 to 16, and "
                "threshold not NaN"
            )
        count = as_whole(
            self._info.get("max_objects", 4) if max_objects is None else max_objects,
            "max_objects",
            1,
        )
        given = None if proposals is None else as_finite(proposals, "proposals", "N, 4") - corner
        scales = self._scales(pixels, least, step) if pixels.size else []
        scenes = list(ordered_map(lambda scale: self._describer(pixels, scale), scales))
        found = self.detect_in(scenes, pixels.shape[1::-1], count, threshold, (least, most), given)
        return Detections(
            found.boxes + corner, found.scores, found.labels, found.windows, found.evaluations
        )

    def weight_map(
        self, image: ImageLike, label: str | None = None, *, bgr: bool = False
    ) -> Floats:
        """What each place of the image adds to a box, on average over the cells of its pyramid."""
        if (label := label or self.labels[0]) not in self.labels:
            raise ValueError(f"label must be one of {self.labels}, not {label!r}")
        scorer = self._classes[self.labels.index(label)].scorer
        if scorer.levels is None:
            raise ValueError("with the intersection kernel, places have no weights of their own")
        shares = np.concatenate(
            [np.full(columns * rows, 1 / (columns * rows)) for columns, rows in scorer.levels]
        )
        return self._describer(read_image(image, bgr=bgr)).weight_map(shares @ scorer.weights)

    def _scales(self, pixels: Pixels, least: float, step: float) -> list[float]:
        if not self._one_size:
            return [1.0]
        size = np.array(self._info["object_size"])
        first, last = (
            (least / size.min() if least else 1 / step),
            (pixels.shape[1::-1] / size).min(),
        )
        return [
            first * step**i
            for i in range(max(0, math.floor(math.log(1.03 * last / first, step)) + 1))
        ]

    def detect_in(
        self,
        scenes: Sequence[Scene],
        size: Sequence[int],
        count: int,
        threshold: float | None,
        sizes: tuple[float, float] = (0, math.inf),
        proposals: Boxes | None = None,
    ) -> Detections:
        """:meth:`detect` for an image of ``size`` that is already described."""
        parts, steps = [], 0
        for own in self._classes:
            floor, rows = own.threshold if threshold is None else threshold, [np.empty((0, 5))]
            for scene in scenes:
                if self._depth(own) != scene.depth:
                    raise ValueError(
                        f"features gave {scene.depth} values a cell, and the model needs "
                        f"{self._depth(own)}"
                    )
                cell = float(np.sqrt(scene.cell.prod()))
                if proposals is not None:
                    sets = np.tile(scene.to_grid(proposals), 2).astype(np.uint32)
                    boxes, scores = proposals, _core.upper_bounds(own.scorer.quality(scene), sets)
                    steps += len(boxes)
                elif limits := own.shape.limits(sizes[0] / cell, sizes[1] / cell):
                    (results,) = own.scorer.search([scene], limits, count, floor=floor)
                    boxes = np.array([result.box for result in results]).reshape(-1, 4) * np.tile(
                        scene.cell, 2
                    )
                    scores, steps = (
                        np.array([result.score for result in results]),
                        steps + sum(result.steps for result in results),
                    )
                else:
                    continue
                rows.append(
                    np.c_[boxes.clip(0, np.tile(size, 2)), scores + own.scorer.offset(scene)]
                )
            table = np.vstack(rows)
            shorter = sides(table[:, :4]).min(1)
            table = table[
                (table[:, 4] > floor)
                & (shorter > 0)
                & (shorter >= sizes[0] - 1e-6)
                & (shorter <= sizes[1] + 1e-6)
            ]
            table = table[suppress(table[:, :4], table[:, 4], 0.3, count)]
            parts.append((table[:, :4], table[:, 4], np.full(len(table), own.label)))
        boxes, scores, labels = map(np.concatenate, zip(*parts, strict=True))
        return Detections(boxes, scores, labels, steps, steps).select(
            np.argsort(-scores, kind="stable")
        )

    @staticmethod
    def _depth(own: ObjectClass) -> int:
        return int(own.scorer.weights.shape[own.scorer.levels is not None])

    def _contents(self) -> Contents:
        features = self._describer.features
        words, shared = features._contents() if isinstance(features, VisualWords) else (None, {})
        arrays, classes = dict(shared), []
        for index, own in enumerate(self._classes):
            arrays |= {
                f"{index}.weights": own.scorer.weights,
                f"{index}.context": own.scorer.context,
            }
            classes.append(
                {
                    "label": own.label,
                    "threshold": own.threshold,
                    "levels": own.scorer.levels,
                    "bias": own.scorer.bias,
                    "shape": asdict(own.shape),
                }
            )
        header = {
            "words": words,
            "zoom": self._describer.zoom,
            "span": self._describer.span,
            "one_size": self._one_size,
        }
        return {**header, "classes": classes, "info": self._info}, arrays

    @classmethod
    def _restore(cls, header: dict[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        words = header["words"] and VisualWords._restore(header["words"], arrays)
        classes = []
        for index, entry in enumerate(header["classes"]):
            levels = None if entry["levels"] is None else as_levels(entry["levels"])
            depth = len(words) if words else "D"
            shape = (
                f"{depth}, counts" if levels is None else f"{sum(map(math.prod, levels))}, {depth}"
            )
            weights, context = (
                as_finite(arrays[f"{index}.weights"], "weights", shape),
                as_finite(arrays[f"{index}.context"], "context", "D"),
            )
            bias, threshold = as_finite(
                [entry["bias"], entry["threshold"]], "bias and threshold", "2"
            ).tolist()
            classes.append(
                own := ObjectClass(
                    str(entry["label"]),
                    Scorer(levels, weights, context, bias),
                    Shape(**entry["shape"]),
                    threshold,
                )
            )
            settings(own.shape.limits())
            if len(context) not in (0, cls._depth(own)):
                raise ValueError("its context does not fit its weights")
        if not classes or not 1e-3 <= header["zoom"] <= 8:
            raise ValueError("it has no class, or its zoom is out of range")
        if (
            header["one_size"]
            and as_finite(header["info"]["object_size"], "object_size", "2").min() < 1
        ):
            raise ValueError("its object size is out of range")
        describer = Describer(
            words or _missing, header["zoom"], as_whole(header["span"], "span", 1, 4096)
        )
        return cls(describer, classes, one_size=bool(header["one_size"]), info=header["info"])
