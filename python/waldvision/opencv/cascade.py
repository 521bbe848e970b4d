"""OpenCV's ``CascadeClassifier``, with the same results."""

import gzip
import io
import math
import zlib
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from waldvision import _core
from waldvision.data.archive import read_checked
from waldvision.data.arrays import as_finite, as_whole
from waldvision.data.dataset import UNNAMED
from waldvision.data.files import StrPath
from waldvision.data.images import ImageLike, as_pixels, crop
from waldvision.detect.detections import Detections
from waldvision.detect.finder import Finder

(
    CASCADE_DO_CANNY_PRUNING,
    CASCADE_SCALE_IMAGE,
    CASCADE_FIND_BIGGEST_OBJECT,
    CASCADE_DO_ROUGH_SEARCH,
) = 1, 2, 4, 8

#: OpenCV returns an empty tuple in place of an empty array.
Rows: TypeAlias = NDArray[Any] | tuple[()]
Size: TypeAlias = Sequence[int] | None

_MAX_BYTES = 2**26
_GZIP = b"\x1f\x8b"
_NEIGHBORS = 3


def is_cascade(data: bytes) -> bool:
    """Whether a file starts like XML or gzip. A safetensors file has a brace as its ninth byte."""
    return data[8:9] != b"{" and data.lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"<", _GZIP))


def _parse(data: bytes) -> tuple[bytes, _core.Cascade]:
    try:
        xml = (
            gzip.GzipFile(fileobj=io.BytesIO(data)).read(_MAX_BYTES + 1)
            if data.startswith(_GZIP)
            else data
        )
    except (EOFError, OSError, zlib.error) as error:
        raise ValueError(f"not a usable cascade: its compression is damaged ({error})") from None
    if len(xml) > _MAX_BYTES:
        raise ValueError(f"not a usable cascade: it is over {_MAX_BYTES} bytes")
    return data, _core.Cascade(xml)


def _rows(array: NDArray[Any]) -> Rows:
    return array if len(array) else ()


def _size(size: Size, name: str) -> list[int]:
    if size is None:
        return [0, 0]
    if np.shape(size) != (2,):
        raise ValueError(f"{name} must be (width, height), not {size!r}")
    return [as_whole(side, name, -(2**31)) for side in size]


class CascadeClassifier(Finder):
    """Runs a Haar or LBP cascade from an XML file, or from a file's contents.

    A file that cannot be used raises an error that names the cause. One classifier can serve many
    threads, and can be pickled. :meth:`detect` is this library's own form of the same scan.
    """

    def __init__(self, filename: StrPath | bytes | None = None) -> None:
        self._loaded: tuple[bytes, _core.Cascade] | None = None
        if filename is not None:
            self.load(filename)

    def load(self, filename: StrPath | bytes) -> bool:
        self._loaded = read_checked(filename, _parse, _MAX_BYTES)
        return True

    def empty(self) -> bool:
        return self._loaded is None

    def __reduce__(self) -> tuple[Callable[..., Self], tuple[Any, ...]]:
        return type(self), (self._loaded and self._loaded[0],)

    @property
    def _cascade(self) -> _core.Cascade:
        if self._loaded is None:
            raise ValueError("the classifier is empty; load a cascade first")
        return self._loaded[1]

    def getOriginalWindowSize(self) -> tuple[int, int]:
        return self._cascade.facts()[0]

    def getFeatureType(self) -> int:
        return 0 if self._cascade.facts()[2] else 1

    def isOldFormatCascade(self) -> bool:
        """Always false, as in OpenCV, which converts old files on loading."""
        return False

    def _scan(
        self, image: NDArray[Any], scale: float, neighbors: int, least: Size, most: Size
    ) -> tuple[NDArray[Any], ...]:
        cascade, limits = self._cascade, (_size(least, "minSize"), _size(most, "maxSize"))
        if isinstance(image, np.ndarray) and image.dtype != np.uint8:
            raise TypeError(
                f"image must be uint8, not {image.dtype}; waldvision.read_image converts"
            )
        # An empty crop is no error in OpenCV.
        pixels, bgr = as_pixels(np.zeros((1, 1), np.uint8) if np.size(image) == 0 else image, True)
        return cascade.detect(
            pixels, bgr, scale, max(0, as_whole(neighbors, "minNeighbors", -(2**31))), *limits
        )[0]

    def detectMultiScale(
        self,
        image: NDArray[Any],
        scaleFactor: float = 1.1,
        minNeighbors: int = _NEIGHBORS,
        flags: int = 0,
        minSize: Size = None,
        maxSize: Size = None,
    ) -> Rows:
        """(N, 4) boxes as x, y, width and height. Colour is BGR; ``flags`` has no effect."""
        return _rows(self._scan(image, scaleFactor, minNeighbors, minSize, maxSize)[0])

    def detectMultiScale2(
        self,
        image: NDArray[Any],
        scaleFactor: float = 1.1,
        minNeighbors: int = _NEIGHBORS,
        flags: int = 0,
        minSize: Size = None,
        maxSize: Size = None,
    ) -> tuple[Rows, Rows]:
        """The boxes, and the number of windows in each."""
        boxes, counts, _ = self._scan(image, scaleFactor, minNeighbors, minSize, maxSize)
        return _rows(boxes), _rows(counts)

    def detectMultiScale3(
        self,
        image: NDArray[Any],
        scaleFactor: float = 1.1,
        minNeighbors: int = _NEIGHBORS,
        flags: int = 0,
        minSize: Size = None,
        maxSize: Size = None,
        outputRejectLevels: bool = False,
    ) -> tuple[Rows, Rows, Rows]:
        """The boxes, the number of stages for each, and the last stage's highest sum.

        These are returned whatever ``outputRejectLevels`` is; without it, OpenCV fails.
        """
        boxes, counts, weights = self._scan(image, scaleFactor, minNeighbors, minSize, maxSize)
        return _rows(boxes), _rows(np.full_like(counts, self._cascade.facts()[1])), _rows(weights)

    @property
    def labels(self) -> tuple[str, ...]:
        return (UNNAMED,)

    @property
    def facts(self) -> dict[str, Any]:
        window, stages, is_haar = self._cascade.facts()
        own = {"label": UNNAMED, "window": window, "stages": stages, "threshold": _NEIGHBORS}
        return {"features": "HAAR" if is_haar else "LBP", "classes": [own], "info": {}}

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
    ) -> Detections:
        """Like :meth:`waldvision.Detector.detect`, with RGB images and half-open boxes.

        A score is the number of windows in the box, so ``threshold`` is ``minNeighbors``, which is
        at least 1 here. Size limits are strict.
        """
        least, most = min_size or 0, 2**30 if max_size is None else min(max_size, 2**30)
        if miss_rate is not None:
            raise ValueError("a cascade has no miss_rate; lower threshold to find more")
        threshold = _NEIGHBORS if threshold is None else threshold
        if not 0 <= least <= most or math.isnan(threshold):
            raise ValueError("min_size and max_size must be in order, and threshold not NaN")
        pixels, bgr = as_pixels(image, bgr)
        pixels, corner = crop(pixels, region)
        window = np.array(self.getOriginalWindowSize())
        limits = [
            np.minimum(window / window.min() * size + slack, 2**30).astype(int).tolist()
            for size, slack in ((least, 0), (most, 1))
        ]
        pixels = np.ascontiguousarray(pixels) if pixels.size else np.zeros((1, 1, 1), np.uint8)
        (rects, counts, weights), windows = self._cascade.detect(
            pixels,
            bgr,
            1.1 if scale_step is None else scale_step,
            int(np.clip(threshold, 1, 2**30)),
            *limits,
        )
        boxes, shorter = (
            np.c_[rects[:, :2], rects[:, :2] + rects[:, 2:]] + corner,
            rects[:, 2:].min(1),
        )
        order = np.lexsort((-weights, -counts))
        found = Detections(boxes, counts.astype(np.float64), np.full(len(counts), UNNAMED), windows)
        return found.select(order[((shorter >= least) & (shorter <= most))[order]])


def groupRectangles(
    rectList: ArrayLike, groupThreshold: int, eps: float = 0.2
) -> tuple[Rows, Rows]:
    """The mean of each group of more than ``groupThreshold`` similar boxes, and its size."""
    rects = as_finite(rectList, "rectList", "N, 4")
    if (abs(rects) >= 2**30).any() or not 0 <= eps <= 1e6:
        raise ValueError("rectList must hold numbers below 2**30, and eps must not be negative")
    boxes, counts, _ = _core.group_rectangles(
        rects.round().astype(np.int32),
        max(0, as_whole(groupThreshold, "groupThreshold", -(2**31))),
        eps,
    )
    return _rows(boxes), _rows(counts)
