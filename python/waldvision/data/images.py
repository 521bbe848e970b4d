"""The one image reader: paths, Pillow images and arrays all become 8-bit pixels here."""

from __future__ import annotations

import math
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from waldvision import _core
from waldvision.data.arrays import Floats, as_finite
from waldvision.data.files import StrPath

if TYPE_CHECKING:
    from PIL import Image

Pixels: TypeAlias = NDArray[np.uint8]
ImageLike: TypeAlias = "StrPath | Image.Image | NDArray[Any]"

IMAGE_SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".pbm", ".pgm", ".png"}
    | {".pnm", ".ppm", ".tif", ".tiff", ".webp"}
)
_BIT_DEPTHS = (8, 10, 12, 14, 16)
# Resampling and filtering leave floats a little outside their range.
_OVERSHOOT = 0.05
_DEEP_MODES = ("I", "F", "I;16", "I;16L", "I;16B", "I;16N")


def read_image(image: ImageLike, *, bgr: bool = False) -> Pixels:
    """Read an image by the rules that detection and training use.

    Parameters
    ----------
    image : path, Pillow image or array
        Arrays are (H, W), (H, W, 1), RGB or RGBA. Files and Pillow images are turned upright by
        their EXIF orientation. Alpha is ignored. Integers are scaled from the fewest of 8, 10, 12,
        14 and 16 bits that hold their maximum. Floats run from 0 to 1 or from 0 to 255.
    bgr : bool
        The array is in OpenCV's channel order. Files and Pillow images know their own.

    Returns
    -------
    (H, W) or (H, W, 3) uint8 array
        Grey or RGB.

    Examples
    --------
    >>> read_image(np.array([[0, 2048, 4095]], np.uint16))
    array([[  0, 128, 255]], dtype=uint8)
    """
    pixels, bgr = as_pixels(image, bgr)
    if pixels.shape[2] == 1:
        return pixels[..., 0]
    return _packed(pixels[..., 2::-1] if bgr else pixels[..., :3])


def as_pixels(image: ImageLike, bgr: bool = False) -> tuple[Pixels, bool]:
    """Contiguous (H, W, C) pixels, copied only if need be, and whether they are in BGR order."""
    if isinstance(image, np.ndarray):
        return _from_array(image, bgr, "image")
    if isinstance(image, str | os.PathLike):
        with open_image(image) as opened:
            array = _decode(opened, str(image))
        return _from_array(array, False, str(image))

    from PIL import Image

    if isinstance(image, Image.Image):
        return _from_array(_decode(image, "image"), False, "image")
    if image is None:
        raise TypeError("image is None; cv2.imread returns that for a file that it cannot read")
    raise TypeError(f"image must be a path, a Pillow image or an array, not {type(image).__name__}")


def crop(pixels: Pixels, region: Sequence[float] | None) -> tuple[Pixels, Floats]:
    """The part of an image in a region, and what to add to boxes that are found in it."""
    if region is None:
        return pixels, np.zeros(4)
    edges = as_finite(region, "region", "4")
    if (edges[2:] <= edges[:2]).any():
        raise ValueError(f"region must be (left, top, right, bottom) and not empty, not {region!r}")
    left, top, right, bottom = edges.round().clip(0, 2**31).astype(int).tolist()
    return pixels[top:bottom, left:right], np.array([left, top, left, top], np.float64)


def zoomed(pixels: Pixels, zoom: float) -> Pixels:
    """Scaled by ``zoom``, to sides of whole pixels."""
    from PIL import Image

    size = np.maximum(np.multiply(pixels.shape[1::-1], zoom).round(), 1)
    if size.prod() > _core.MAX_PIXELS:
        raise ValueError(
            f"the image would be enlarged to over {_core.MAX_PIXELS} pixels; raise min_size"
        )
    if (size == pixels.shape[1::-1]).all():
        return pixels
    return np.asarray(
        Image.fromarray(pixels).resize(size.astype(int).tolist(), Image.Resampling.BILINEAR)
    )


class _OwnLimit:
    """While any file is open, our limit on pixels replaces Pillow's default, which a phone's photo
    can exceed. A limit that the user has set stays."""

    _PILLOWS = 2**30 // 4 // 3

    def __init__(self) -> None:
        self._lock, self._open = threading.Lock(), 0

    def __enter__(self) -> None:
        self._count(1, self._PILLOWS, _core.MAX_PIXELS)

    def __exit__(self, *_: object) -> None:
        self._count(-1, _core.MAX_PIXELS, self._PILLOWS)

    def _count(self, change: int, old: int, new: int) -> None:
        from PIL import Image

        with self._lock:
            self._open += change
            if self._open == max(change, 0) and old == Image.MAX_IMAGE_PIXELS:
                Image.MAX_IMAGE_PIXELS = new


_OWN_LIMIT = _OwnLimit()


@contextmanager
def open_image(path: StrPath) -> Iterator[Image.Image]:
    """Open a file with Pillow; whatever goes wrong with it inside the block names the file."""
    from PIL import Image, UnidentifiedImageError

    try:
        with _OWN_LIMIT, Image.open(path) as image:
            if image.width * image.height > _core.MAX_PIXELS:
                raise Image.DecompressionBombError(f"{image.size} is over {_core.MAX_PIXELS}")
            yield image
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise ValueError(f"{path}: over the limit on pixels; cut it into parts ({error})") from None
    except UnidentifiedImageError as error:
        raise OSError(f"{path}: not an image, or in a format that Pillow cannot read") from error
    except MemoryError:
        raise
    # Pillow's decoders report damage with many kinds of exception.
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            raise type(error)(f"{path}: {error.strerror}") from None
        raise OSError(f"{path}: cannot decode the image: {error}") from error


def stored_geometry(path: StrPath) -> tuple[tuple[int, int], int]:
    """A file's width and height as stored, and its EXIF orientation. No pixel is decoded."""
    from PIL import ExifTags, Image

    with open_image(path) as image:
        # PNG's own getexif decodes the image, in case the tag comes after the pixels.
        orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
        orientation = orientation if orientation in range(1, 9) else 1
        # Pillow gives the upright size of a TIFF, and the stored size of all else.
        swapped = image.format == "TIFF" and orientation > 4
        return (image.size[::-1] if swapped else image.size), int(orientation)


def read_reduced(path: StrPath, factor: float) -> Pixels:
    """Like ``read_image``, but a JPEG comes up to ``factor`` times smaller, which is faster."""
    with open_image(path) as image:
        image.draft(None, (math.ceil(image.width / factor), math.ceil(image.height / factor)))
        array = _decode(image, str(path))
    return read_image(_from_array(array, False, str(path))[0])


def _check_size(width: int, height: int, name: str) -> None:
    if width * height == 0:
        raise ValueError(f"{name} is empty ({width}x{height})")
    if width * height > _core.MAX_PIXELS:
        raise ValueError(
            f"{name} is {width}x{height}, over the limit of {_core.MAX_PIXELS} pixels; "
            "cut it into parts"
        )


def _decode(image: Image.Image, name: str) -> NDArray[Any]:
    from PIL import ExifTags

    _check_size(*image.size, name)
    filename = getattr(image, "filename", "")
    try:
        # With a name, Pillow maps the file into memory and then scrambles a sideways TIFF.
        vars(image)["filename"] = ""
        image.load()
    finally:
        vars(image)["filename"] = filename
    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        from PIL import ImageOps

        image = ImageOps.exif_transpose(image)
    if image.mode in ("1", "LA"):
        image = image.convert("L")
    elif image.mode in ("P", "PA"):
        # Straight to RGB, Pillow warns about transparent palette entries.
        image = image.convert("RGBA")
    elif image.mode not in ("L", "RGB", "RGBA", *_DEEP_MODES):
        image = image.convert("RGB")
    return np.asarray(image)


def _from_array(array: NDArray[Any], bgr: bool, name: str) -> tuple[Pixels, bool]:
    if array.ndim == 2:
        array = array[..., None]
    if array.ndim != 3 or array.shape[2] not in (1, 3, 4):
        raise ValueError(
            f"{name} must have shape (H, W), (H, W, 1), (H, W, 3) or (H, W, 4), not {array.shape}"
        )
    _check_size(array.shape[1], array.shape[0], name)
    if array.shape[2] == 3 and array.strides[2] < 0:
        # frame[..., ::-1]: undoing the view is free, and copying it is slower than detecting.
        array, bgr = array[..., ::-1], not bgr
    if array.dtype != np.uint8:
        array = _to_8_bits(array[..., :3], name)
    return _packed(array), bgr


def _packed(pixels: Pixels) -> Pixels:
    if pixels.strides[1:] == (pixels.shape[2], 1) or pixels.shape[2] == 1:
        return np.ascontiguousarray(pixels)
    # NumPy would run its inner loop over the three channels of each pixel.
    packed = np.empty(pixels.shape, np.uint8)
    for top in range(0, len(pixels), 64):
        for channel in range(pixels.shape[2]):
            packed[top : top + 64, :, channel] = pixels[top : top + 64, :, channel]
    return packed


def _to_8_bits(array: NDArray[Any], name: str) -> Pixels:
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold integers, floats or booleans, not {array.dtype}")
    white = _white_level(float(array.min()), float(array.max()), array.dtype.kind, name)
    pixels = np.empty(array.shape, np.uint8)
    # In bands, so that no float copy of a large image exists.
    band = max(1, 2**16 // array.shape[1])
    for top in range(0, len(array), band):
        scaled = np.multiply(array[top : top + band], 255 / white, dtype=np.float32)
        pixels[top : top + band] = np.rint(scaled.clip(0, 255, out=scaled), out=scaled)
    return pixels


def _white_level(low: float, high: float, kind: str, name: str) -> float:
    if not np.isfinite([low, high]).all():
        raise ValueError(f"{name} holds NaN or infinity; replace those values")
    if kind == "b":
        return 1
    if kind == "f":
        white, rule = 1 if high <= 2 else 255, "floats must run from 0 to 1 or from 0 to 255"
        valid = low >= -_OVERSHOOT * white and high <= (1 + _OVERSHOOT) * white
    else:
        white = 2 ** next((bits for bits in _BIT_DEPTHS if high < 2**bits), 16) - 1
        rule, valid = "integers must run from 0 to at most 65535", low >= 0 and high <= white
    if not valid:
        raise ValueError(f"{name} has values from {low:g} to {high:g}, but {rule}; rescale it")
    return white
