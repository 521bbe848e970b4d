"""Pictures of results."""

from __future__ import annotations

import zlib
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from waldvision.data.arrays import as_points
from waldvision.data.images import ImageLike, read_image
from waldvision.detect.detections import Detections

if TYPE_CHECKING:
    from PIL import Image

_COLORS = ("#3ddc5a", "#ffd23f", "#4cc9f0", "#ff7ab6", "#ff9240", "#b69cff")


def draw_detections(image: ImageLike, found: Detections, *, bgr: bool = False) -> Image.Image:
    """A copy of the image, in RGB, with each box and its label and score drawn on it."""
    from PIL import Image, ImageDraw, ImageFont

    picture = Image.fromarray(read_image(image, bgr=bgr)).convert("RGB")
    pen = ImageDraw.Draw(picture)
    line = max(2, round(max(picture.size) / 500))
    font = ImageFont.load_default(6 * line)
    rows = zip(found.boxes.tolist(), found.scores, found.labels.tolist(), strict=True)
    # The best go on top.
    for (left, top, right, bottom), score, label in reversed(list(rows)):
        color = _COLORS[zlib.crc32(label.encode(errors="replace")) % len(_COLORS)]
        pen.rectangle((left, top, max(left, right - 1), max(top, bottom - 1)), None, color, line)
        caption, corner = f"{label} {score:.1f}", (left + 1, max(0, top - 7 * line))
        pen.text(corner, caption, color, font, stroke_width=1, stroke_fill="black")
    return picture


def draw_matches(
    image1: ImageLike,
    image2: ImageLike,
    x1: ArrayLike,
    x2: ArrayLike,
    inliers: ArrayLike | None = None,
    *,
    most: int = 300,
    bgr: bool = False,
) -> Image.Image:
    """The two images side by side, with lines for inliers and pairs of dots for outliers.

    ``inliers`` is a mask such as ``Fit.inliers``. Of either kind at most ``most`` are drawn.
    """
    from PIL import Image, ImageDraw

    left, right = (Image.fromarray(read_image(image, bgr=bgr)) for image in (image1, image2))
    starts, ends = as_points(x1, "x1"), np.add(as_points(x2, "x2"), (left.width, 0))
    good = np.ones(len(starts), bool) if inliers is None else np.ravel(inliers).astype(bool)
    if not len(starts) == len(ends) == len(good):
        raise ValueError(
            f"x1, x2 and inliers must be equally long, "
            f"not {len(starts)}, {len(ends)} and {len(good)}"
        )
    picture = Image.new("RGB", (left.width + right.width, max(left.height, right.height)))
    picture.paste(left)
    picture.paste(right, (left.width, 0))
    pen, line = ImageDraw.Draw(picture), max(1, round(picture.width / 1500))
    for kind, color in ((False, "#ff4d4d"), (True, _COLORS[0])):
        matches = np.c_[starts, ends][good == kind]
        for match in matches[:: len(matches) // (most + 1) + 1].tolist():
            if kind:
                pen.line(match, color, line)
            for x, y in (match[:2], match[2:]):
                pen.ellipse((x - 2 * line, y - 2 * line, x + 2 * line, y + 2 * line), color)
    return picture
