"""Chooses from pictures of the objects how they may be varied, and whether colour is of use."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from waldvision.boxes import sides
from waldvision.detect.positives import Jitter, Objects

#: Objects compared with each other in a test of symmetry.
_COMPARED = 300
#: Under a true symmetry, half of the objects would become more like another one. These shares
#: are enough. Rough symmetry is common for mirroring, and still worth the variety.
_MIRROR_SHARE, _TURN_SHARE = 0.15, 0.33
#: With fewer objects, chance could pass for a symmetry under turning.
_LEAST_FOR_TURNS = 20
#: Channels that differ by less are a grey picture stored in colour.
_LEAST_COLOR = 2.0


def has_color(pictures: NDArray[np.uint8]) -> bool:
    some = pictures[:: len(pictures) // _COMPARED + 1]
    return bool(np.ptp(some, axis=3).mean() > _LEAST_COLOR)


def choose_jitter(
    objects: Objects, *, square: bool, mirror: bool | None, rotate: bool | None
) -> Jitter:
    """Mirror and turn the objects if the results look like the other objects."""
    views = _thumbnails(objects)
    usual = _best_likeness(views, views)

    def is_symmetry(changed: NDArray[Any], share: float = _TURN_SHARE) -> bool:
        return bool((_best_likeness(changed, views) >= usual - 1e-4).mean() >= share)

    if mirror is None:
        mirror = is_symmetry(views[:, :, ::-1], _MIRROR_SHARE)
    turns = 4 if square else 2
    if rotate is None:
        rotate = len(views) >= _LEAST_FOR_TURNS and is_symmetry(np.rot90(views, 2, (1, 2)))
        turns = 4 if square and is_symmetry(np.rot90(views, 1, (1, 2))) else 2
    width, height = sides(objects.boxes).T
    return Jitter(
        mirror=mirror,
        orientations=turns if rotate else 1,
        roll=10 if rotate else 4,
        aspect=round(float(np.clip(np.log(width / height).std() / 3, 0.04, 0.12)), 3),
        covered=0.15,
    )


def _thumbnails(objects: Objects, side: int = 16) -> NDArray[Any]:
    """The inside of each box, with zero mean and unit length."""
    from PIL import Image

    rows = objects.rows[:: len(objects.rows) // _COMPARED + 1]
    views = []
    for picture, box in zip(objects.pictures[rows], objects.boxes[rows], strict=True):
        box = box.clip(0, np.tile(picture.shape[1::-1], 2))
        grey = Image.fromarray(picture.mean(2, dtype=np.float32))
        view = np.asarray(grey.resize((side, side), Image.Resampling.BILINEAR, tuple(box.tolist())))
        views.append((view - view.mean()) / (view.std() * side + 1e-6))
    return np.array(views)


def _best_likeness(views: NDArray[Any], others: NDArray[Any]) -> NDArray[Any]:
    """Each view's highest correlation with that of another object."""
    likeness = np.einsum("ayx,byx->ab", np.ascontiguousarray(views), others)
    np.fill_diagonal(likeness, -1)
    return np.asarray(likeness.max(1))
