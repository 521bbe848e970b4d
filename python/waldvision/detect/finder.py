"""What all models that find objects have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from waldvision.data.arrays import snapshots
from waldvision.data.images import ImageLike
from waldvision.detect.detections import Detections

if TYPE_CHECKING:
    from concurrent.futures import Executor


class Finder(ABC):
    """A :class:`Detector`, a :class:`Localizer` or an OpenCV cascade."""

    __slots__ = ()

    @property
    @abstractmethod
    def labels(self) -> tuple[str, ...]:
        """The names of its classes."""

    @property
    @abstractmethod
    def facts(self) -> dict[str, Any]:
        """Has ``classes``, each with a ``label`` and a ``threshold``, and a dict ``info``."""

    @abstractmethod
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
        """Find the objects in an image."""

    def detect_batch(
        self, images: Iterable[ImageLike], *, executor: "Executor | None" = None, **options: Any
    ) -> list[Detections]:
        """:meth:`detect` on each image, with the images shared out among the threads.

        Parameters
        ----------
        executor : concurrent.futures.Executor
            Share them out among its workers instead, which must be able to read any paths.
        **options
            For :meth:`detect`.
        """
        from waldvision.parallel.remote import spread

        return list(spread(partial(self.detect, **options), several(images), executor))


def several(images: Iterable[ImageLike]) -> Iterable[ImageLike]:
    shape = images.shape if isinstance(images, np.ndarray) else ()
    if (
        isinstance(images, str | PathLike)
        or len(shape) == 2
        or (len(shape) == 3 and min(shape[2:]) <= 4)
    ):
        raise TypeError("images must be a list of images; use detect() for a single one")
    return snapshots(images)
