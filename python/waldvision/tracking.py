"""The on-line WaldBoost tracker."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from numpy.typing import ArrayLike

from waldvision import _core
from waldvision.data.arrays import as_finite, as_whole
from waldvision.data.images import ImageLike, as_pixels


@dataclass(frozen=True)
class Tracked:
    """Where a target is in one frame.

    Attributes
    ----------
    box : (left, top, right, bottom)
        While the target is ``lost``, its last box.
    confidence : float
        From 0, like the surroundings, to 1, like the target as it was last learnt.
    windows, evaluations, stages : int
        The places tried and the weak classifiers that they took. Without Wald's test, each would
        take ``stages``.
    """

    box: tuple[float, float, float, float]
    confidence: float
    lost: bool
    windows: int = 0
    evaluations: int = 0
    stages: int = 0


class Tracker:
    """Follows the object in ``box`` through later frames, and learns its looks as it goes.

    It follows changes of size but not of shape. While the target is lost it stops learning, and
    searches the whole frame.
    """

    def __init__(
        self, frame: ImageLike, box: ArrayLike, *, seed: int = 0, bgr: bool = False
    ) -> None:
        self._bgr, (pixels, swapped) = bgr, as_pixels(frame, bgr)
        self._own = _core.Tracker(
            pixels, swapped, as_finite(box, "box", "4").tolist(), as_whole(seed, "seed", 0, 2**63)
        )

    def update(self, frame: ImageLike) -> Tracked:
        """Find the target in the next frame."""
        return Tracked(*_core.update_trackers([self._own], *as_pixels(frame, self._bgr))[0])


def track(
    frames: Iterable[ImageLike], boxes: ArrayLike, *, seed: int = 0, bgr: bool = False
) -> Iterator[list[Tracked]]:
    """For each frame, where each of the first frame's (N, 4) ``boxes`` has gone.

    The targets share each frame's pyramid, and run in parallel.
    """
    starts, trackers = as_finite(boxes, "boxes", "N, 4").tolist(), None
    for frame in frames:
        pixels, swapped = as_pixels(frame, bgr)
        if trackers is None:
            trackers = [Tracker(pixels, box, seed=seed, bgr=swapped)._own for box in starts]
            yield [Tracked(tuple(box), 1.0, False) for box in starts]
        else:
            yield [Tracked(*fields) for fields in _core.update_trackers(trackers, pixels, swapped)]
