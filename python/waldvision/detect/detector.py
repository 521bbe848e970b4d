"""The trained WaldBoost detector."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from waldvision import _core
from waldvision.data.archive import Saved
from waldvision.data.images import ImageLike, Pixels, as_pixels, read_image
from waldvision.detect.detections import Detections
from waldvision.detect.finder import Finder, several
from waldvision.parallel.threads import ordered_map

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from numpy.typing import NDArray

#: Takes grey or RGB crops and returns a score or a boolean for each.
FinalClassifier: TypeAlias = Callable[[list[Pixels]], ArrayLike]

_BUNDLED = Path(__file__).parent.parent / "models"
#: Images that a batch holds in memory for each thread.
_IMAGES_PER_THREAD = 16
#: A batch stops taking in images at this many bytes.
_BATCH_BYTES = 2**27


class Detector(Saved, Finder):
    """Finds objects of one or more classes. Immutable, picklable and safe to share between threads.

    Examples
    --------
    >>> from skimage.data import astronaut
    >>> found = Detector.pretrained("face").detect(astronaut())
    >>> found.labels.tolist()
    ['face']
    """

    __slots__ = ("_labels", "_model")

    def __init__(self, model: _core.Model) -> None:
        if not isinstance(model, _core.Model):
            raise TypeError('use Detector.load(path) or Detector.pretrained("face")')
        self._model = model
        self._labels = np.array([entry["label"] for entry in self._header()["classes"]])

    @classmethod
    def pretrained(cls, name: str) -> Self:
        """Load a model that comes with the package: "face", "hessian-laplace" or "kadir-brady"."""
        if name not in pretrained_names():
            raise ValueError(
                f"no bundled model is named {name!r}; choose from {pretrained_names()}"
            )
        return cls.load(_BUNDLED / f"{name}.safetensors")

    @classmethod
    def _from_bytes(cls, data: bytes) -> Self:
        return cls(_core.Model.from_bytes(data))

    def to_bytes(self) -> bytes:
        return self._model.to_bytes()

    def __repr__(self) -> str:
        return f"<Detector of {', '.join(map(repr, self.labels))}>"

    def _header(self) -> dict[str, Any]:
        header: dict[str, Any] = json.loads(self._model.header())
        return header

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self._labels.tolist())

    @property
    def miss_rates(self) -> tuple[float, ...]:
        """The miss rates for which the model holds thresholds."""
        return tuple(self._header()["miss_rates"])

    @property
    def facts(self) -> dict[str, Any]:
        """A copy of the model's defaults, geometry and training record."""
        header = self._header()
        for entry, (_, outputs, *_) in zip(header["classes"], self._model.tables(), strict=True):
            entry["stages"] = len(outputs) // _core.LEAVES
        return header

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
        bgr: bool = False,
        group: bool = True,
        clip: bool = True,
        final: FinalClassifier | None = None,
    ) -> Detections:
        """Find the objects in an image. ``None`` stands for the model's own value.

        Parameters
        ----------
        image : path, Pillow image or array
            See :func:`waldvision.read_image`.
        min_size, max_size : float
            Limits on a box's shorter side. A ``min_size`` below the model's window enlarges the
            image, and time grows with the square of that.
        region : (left, top, right, bottom)
            Search only here. Boxes keep the coordinates of the whole image.
        scale_step : float
            The ratio of one size tried to the next, from 1.01 to 16.
        threshold : float
            Keep boxes that score above this; ``-inf`` keeps all that survive Wald's test.
        miss_rate : float
            The share of object windows that early rejection may lose; higher is faster. The
            highest of :attr:`miss_rates` that does not exceed it is used.
        bgr : bool
            The array is in OpenCV's channel order.
        group : bool
            Merge the overlapping windows of each object.
        clip : bool
            Cut boxes to the image or region.
        final : callable
            Decides in place of the model's threshold. It gets the list of all survivors' crops,
            grey or RGB, and returns a score or a boolean for each. These become the scores, and
            ``threshold``, 0 by default, applies to them.
        """
        settings = _settings(
            min_size, max_size, region, scale_step, threshold, miss_rate, group, clip, final
        )
        return self._detect([as_pixels(image, bool(bgr))], settings, final, threshold)[0]

    def detect_batch(
        self, images: Iterable[ImageLike], *, executor: Executor | None = None, **options: Any
    ) -> list[Detections]:
        """:meth:`detect` on each image; see :meth:`Finder.detect_batch`."""
        if unknown := options.keys() - set(Detector.detect.__kwdefaults__ or ()):
            raise TypeError(f"unknown keyword {min(unknown)!r}; see Detector.detect")
        if executor:
            return super().detect_batch(images, executor=executor, **options)
        later = iter(several(images))
        first, final = list(islice(later, 1)), options.get("final")
        images = chain(first, later)
        # Files are decoded on Python's threads, which the user's classifier may not expect.
        if not (final or any(isinstance(image, np.ndarray) for image in first)):
            return list(ordered_map(partial(self.detect, **options), images))
        bgr = bool(options.pop("bgr", False))
        settings, results = _settings(**options), []
        while chunk := _read_chunk(images, bgr):
            results += self._detect(chunk, settings, final, options.get("threshold"))
        return results

    def _detect(
        self,
        images: Sequence[tuple[Pixels, bool]],
        settings: _core.Options,
        final: FinalClassifier | None,
        threshold: float | None,
    ) -> list[Detections]:
        results = []
        for (pixels, bgr), raw in zip(images, self._model.detect(images, settings), strict=True):
            boxes, scores, classes, windows, evaluations = raw
            found = Detections(boxes, scores, self._labels[classes], windows, evaluations)
            if final is not None:
                found = _decide(found, final, read_image(pixels, bgr=bgr), threshold or 0)
            results.append(found)
        return results

    def score(
        self,
        image: ImageLike,
        boxes: ArrayLike | None = None,
        *,
        label: str | None = None,
        bgr: bool = False,
    ) -> NDArray[np.float64] | float:
        """Score a crop as an object, or each of the (N, 4) ``boxes`` in an image.

        Every stage is evaluated, so even hopeless crops get a score fit for ranking. It is that
        of a single window, as with ``detect(group=False)``. The model also looks just around a
        box, so boxes in their image score better than bare crops. ``label`` names the class if
        the model has several.
        """
        if label is None and len(self.labels) == 1:
            label = self.labels[0]
        if label not in self.labels:
            raise ValueError(f"label must be one of {self.labels}, not {label!r}")
        pixels, bgr = as_pixels(image, bgr)
        whole = [0, 0, pixels.shape[1], pixels.shape[0]]
        edges = np.array(whole if boxes is None else boxes, np.float64, order="C")
        if edges.size and (edges.ndim not in (1, 2) or edges.shape[-1] != 4):
            raise ValueError(f"boxes must have shape (N, 4) or (4,), not {edges.shape}")
        scores = self._model.score(pixels, bgr, edges.reshape(-1, 4), self.labels.index(label))
        return float(scores[0]) if edges.shape == (4,) else scores


def pretrained_names() -> list[str]:
    return sorted(path.stem for path in _BUNDLED.glob("*.safetensors"))


def _settings(
    min_size: float | None = None,
    max_size: float | None = None,
    region: Sequence[float] | None = None,
    scale_step: float | None = None,
    threshold: float | None = None,
    miss_rate: float | None = None,
    group: bool = True,
    clip: bool = True,
    final: FinalClassifier | None = None,
) -> _core.Options:
    if region is not None and np.shape(region) != (4,):
        raise ValueError(f"region must be (left, top, right, bottom), not {region!r}")
    if isinstance(min_size, Sequence) or isinstance(max_size, Sequence):
        raise TypeError("min_size and max_size are each one number: a box's shorter side")
    edges = None if region is None else [float(edge) for edge in region]
    floor = threshold if final is None else -math.inf
    return _core.Options(
        min_size, max_size, edges, scale_step, floor, miss_rate, bool(group), bool(clip)
    )


def _read_chunk(images: Iterable[ImageLike], bgr: bool) -> list[tuple[Pixels, bool]]:
    """The next few images: enough to keep the threads busy, few enough for memory and Ctrl-C."""
    chunk, size = [], 0
    for image in islice(images, _IMAGES_PER_THREAD * _core.num_threads()):
        chunk.append(as_pixels(image, bgr))
        size += chunk[-1][0].nbytes
        if size > _BATCH_BYTES:
            break
    return chunk


def _decide(
    found: Detections, final: FinalClassifier, image: Pixels, threshold: float
) -> Detections:
    if math.isnan(threshold):
        raise ValueError("threshold must not be NaN")
    if len(found) == 0:
        return found
    starts = np.floor(found.boxes[:, :2]).astype(int).clip(0)
    ends = np.ceil(found.boxes[:, 2:]).astype(int).clip(1)
    crops = [image[y0:y1, x0:x1].copy() for (x0, y0), (x1, y1) in zip(starts, ends, strict=True)]
    scores = np.asarray(final(crops), np.float64)
    if scores.shape != (len(crops),) or np.isnan(scores).any():
        raise ValueError(
            f"final must return one number, not NaN, for each of the {len(crops)} crops; "
            f"it returned shape {scores.shape}"
        )
    order = np.argsort(-scores, kind="stable")
    return replace(found, scores=scores).select(order[scores[order] > threshold])
