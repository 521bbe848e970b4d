"""Chooses a class's window and range of sizes from its boxes alone."""

import numpy as np
from numpy.typing import NDArray

from waldvision.boxes import Boxes, areas, sides
from waldvision.detect.cascade import ObjectClass

#: The object's geometric mean side in the window. Small objects get the lower end.
_OBJECT_SIDES = (16, 20)
#: A crop has no context around it, so the object fills a window of the same cost.
_CROP_SIDE = 30
_LONGEST_OBJECT, _SHORTEST_OBJECT = 72, 6
#: Window pixels around the object. Its outline is often what marks it out.
_CONTEXT = 4
#: The image is enlarged by no more than this to find the smallest objects.
_LARGEST_ZOOM = 1.5
#: The range of sizes reaches this far beyond those seen.
_SMALLER, _LARGER = 0.8, 1.5
#: Crops say nothing of how large objects will be; their model starts no coarser than this.
_CROP_SCALE = 1.5


def choose_class(
    label: str,
    boxes: Boxes,
    *,
    cropped: bool,
    window: tuple[int, int] | None,
    min_size: float | None,
    max_size: float | None,
) -> ObjectClass:
    """``cropped`` says that the boxes are whole images, with nothing known around them."""
    width, height = sides(boxes).T
    stretch = np.exp(np.median(np.log(width / height)) / 2 * np.array([1, -1]))
    # The scan matches a box by its area, whatever its shape.
    scales = np.sqrt(areas(boxes))
    context = 0 if cropped else _CONTEXT
    if window is None:
        side = _CROP_SIDE if cropped else _OBJECT_SIDES[1]
        side = np.clip(np.quantile(scales, 0.1), _OBJECT_SIDES[0], side)
        shape = (min(side, _LONGEST_OBJECT / stretch.max()) * stretch).clip(_SHORTEST_OBJECT)
        across, down = (max(8, 2 * round(length / 2 + context)) for length in shape)
        window, shape = (across, down), np.minimum(shape, (across, down))
    else:
        room = np.array(window) - 2 * min(context, min(window) // 6)
        shape = ((room / stretch).min() * stretch).clip(2)
    own = float(shape.min())
    sizes = scales * own / np.sqrt(shape.prod())
    if min_size is None:
        min_size = max(_SMALLER * float(np.quantile(sizes, 0.02)), own / _LARGEST_ZOOM)
        min_size = min(min_size, _CROP_SCALE * own if cropped else np.inf, max_size or np.inf)
    if max_size is None and not cropped:
        max_size = _LARGER * max(float(sizes.max()), min_size)
    return ObjectClass(
        label=label,
        window=window,
        object=(float(shape[0]), float(shape[1])),
        min_size=round(min_size, 2),
        max_size=max_size and round(max_size, 2),
        overhang=0.25,
        support=1.0,
    )


def window_scales(boxes: Boxes, spec: ObjectClass) -> Boxes:
    """Image pixels for each window pixel, when the window is on each box."""
    return np.asarray(np.sqrt(areas(boxes) / np.prod(spec.object)))


def fits(boxes: Boxes, spec: ObjectClass) -> NDArray[np.bool_]:
    """Which boxes a scan can find: those in its range of sizes and not too unlike its shape."""
    scales = window_scales(boxes, spec)
    sizes, stretch = scales * min(spec.object), sides(boxes)[:, 0] / (scales * spec.object[0])
    in_range = (sizes >= _SMALLER * spec.min_size) & (_SMALLER * sizes <= (spec.max_size or np.inf))
    return np.asarray(in_range & (abs(np.log2(stretch)) <= 1))
