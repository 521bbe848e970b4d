"""Pictures of results."""

from __future__ import annotations

import zlib
from typing import TYPE_CHECKING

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
