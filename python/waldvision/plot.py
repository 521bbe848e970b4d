"""Pictures of results."""

from __future__ import annotations

import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from waldvision.data.arrays import as_finite, as_instance, as_points
from waldvision.data.images import ImageLike, read_image
from waldvision.detect.detections import Detections

__all__ = ["draw_boxes", "draw_detections", "draw_matches", "draw_weights", "side_by_side"]

_COLORS = ("#3ddc5a", "#ffd23f", "#4cc9f0", "#ff7ab6", "#ff9240", "#b69cff")


def _canvas(image: ImageLike, bgr: bool) -> tuple[Image.Image, ImageDraw.ImageDraw, int]:
    """A copy in RGB, a pen for it, and the width of line that suits it."""
    picture = Image.fromarray(read_image(image, bgr=bgr)).convert("RGB")
    return picture, ImageDraw.Draw(picture), max(2, round(max(picture.size) / 500))


def _outline(pen: ImageDraw.ImageDraw, box: Sequence[float], color: str, line: int) -> None:
    left, top, right, bottom = box
    pen.rectangle((left, top, max(left, right - 1), max(top, bottom - 1)), None, color, line)


def draw_detections(image: ImageLike, found: Detections, *, bgr: bool = False) -> Image.Image:
    """A copy of the image, in RGB, with each box and its label and score drawn on it."""
    picture, pen, line = _canvas(image, bgr)
    font = ImageFont.load_default(6 * line)
    rows = zip(found.boxes.tolist(), found.scores, found.labels.tolist(), strict=True)
    # The best go on top.
    for box, score, label in reversed(list(rows)):
        color = _COLORS[(zlib.crc32(label.encode(errors="replace")) + 1) % len(_COLORS)]
        _outline(pen, box, color, line)
        caption, left, top = f"{label} {score:.1f}", round(box[0]), max(0, round(box[1]) - 8 * line)
        width = max(map(font.getlength, caption.splitlines()))
        pen.rectangle((left, top, left + width + 2 * line, top + 8 * line - 1), color)
        pen.text((left + line, top), caption, "black", font)
    return picture


def draw_weights(
    weights: ArrayLike, image: ImageLike | None = None, *, bgr: bool = False
) -> Image.Image:
    """An (H, W) map, red where it is positive and blue where negative, stretched over the image."""
    values = as_finite(weights, "weights", "H, W", np.float32)
    under = (
        Image.new("L", values.shape[::-1], 255)
        if image is None
        else Image.fromarray(read_image(image, bgr=bgr))
    )
    # A few extreme weights would leave the rest invisible.
    values = values / (np.quantile(abs(values[values != 0]), 0.95) if values.any() else 1)
    values = np.asarray(
        Image.fromarray(values.astype(np.float32)).resize(under.size, Image.Resampling.BILINEAR)
    )[..., None]
    cover, colors = 0.7 * abs(values).clip(0, 1), np.where(values > 0, (230, 40, 30), (30, 90, 230))
    mixed = cover * colors + (1 - cover) * np.asarray(under.convert("L"))[..., None]
    return Image.fromarray(mixed.round().astype(np.uint8))


def draw_boxes(
    image: ImageLike, boxes: ArrayLike, *, color: str = _COLORS[0], bgr: bool = False
) -> Image.Image:
    """A copy of the image, in RGB, with the (N, 4) boxes drawn on it."""
    picture, pen, line = _canvas(image, bgr)
    for box in as_finite(boxes, "boxes", "N, 4").tolist():
        _outline(pen, box, as_instance(color, "color", str), line)
    return picture


def side_by_side(images: Sequence[ImageLike], height: int = 240) -> Image.Image:
    """The images in a row, all scaled to one height."""
    pictures = [Image.fromarray(read_image(image)).convert("RGB") for image in images]
    scaled = [
        one.resize((max(1, round(one.width * height / one.height)), height)) for one in pictures
    ]
    return Image.fromarray(
        np.hstack(
            [
                np.pad(np.asarray(one), ((0, 0), (2, 2), (0, 0)), constant_values=255)
                for one in scaled
            ]
        )
    )


def draw_matches(
    image1: ImageLike,
    image2: ImageLike,
    x1: ArrayLike,
    x2: ArrayLike,
    inliers: ArrayLike | None = None,
    *,
    regions: Sequence[ArrayLike] = (),
    most: int = 300,
    bgr: bool = False,
) -> Image.Image:
    """The two images side by side, with lines for inliers and pairs of dots for outliers.

    ``inliers`` is a mask such as ``Fit.inliers``. Of either kind at most ``most`` are drawn.
    ``regions`` are rows of x and y in both images, as from ``verify_matches``; they are tinted.
    """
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
    if len(regions):
        tint = Image.new("L", picture.size)
        points = np.vstack([np.add(region, (0, 0, left.width, 0)) for region in regions])
        ImageDraw.Draw(tint).point(points.round().ravel().tolist(), 90)
        picture.paste(_COLORS[1], mask=tint.filter(ImageFilter.MaxFilter(3)))
    pen, line = ImageDraw.Draw(picture), max(1, round(picture.width / 1500))
    for kind, color in ((False, "#ff4d4d"), (True, _COLORS[0])):
        matches = np.c_[starts, ends][good == kind]
        for match in matches[:: len(matches) // (most + 1) + 1].tolist():
            if kind:
                pen.line(match, color, line)
            for x, y in (match[:2], match[2:]):
                pen.ellipse((x - 2 * line, y - 2 * line, x + 2 * line, y + 2 * line), color)
    return picture
