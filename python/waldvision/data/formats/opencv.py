"""The files of OpenCV's cascade trainer: info.dat, bg.txt and .vec."""

import math
import re
import struct
from pathlib import Path

import numpy as np

from waldvision.data.files import read_text
from waldvision.data.formats.builder import Box, Builder, from_corner, number
from waldvision.data.images import IMAGE_SUFFIXES

LIST_SUFFIXES = (".dat", ".info", ".lst", ".txt")
_SUFFIX = "|".join(map(re.escape, sorted(IMAGE_SUFFIXES)))
#: A path, which may hold spaces, and then maybe numbers.
_LINE = re.compile(rf'"?(.+(?:{_SUFFIX}))"?(\s.*)?', re.IGNORECASE)
_VEC_HEADER = struct.Struct("<ii4x")


def _lines(text: str) -> list[tuple[int, str]]:
    lines = enumerate((line.strip() for line in text.splitlines()), 1)
    return [(count, line) for count, line in lines if line and not line.startswith("#")]


def list_kind(path: Path) -> str | None:
    """ "boxes" for an info.dat, "images" for a bare list of them, or else nothing."""
    with path.open("rb") as file:
        lines = _lines(file.read(4096).decode("utf-8-sig", "replace"))
    match = _LINE.fullmatch(lines[0][1]) if lines else None
    if match and not match[2]:
        return "images"
    return "boxes" if match and match[2].split()[0].isdigit() else None


def read_list(path: Path, builder: Builder) -> None:
    """Each line is a path, then a count and that many boxes. A bare path is a background."""
    for count, line in _lines(read_text(path)):
        where = f"{path}, line {count}"
        if not (match := _LINE.fullmatch(line)):
            raise ValueError(f"{where}: a line must start with the path of an image")
        stated, *values = (number(field, where) for field in (match[2] or "0").split())
        if len(values) != 4 * stated:
            raise ValueError(
                f"{where}: a count of {stated:g} needs {4 * stated:g} numbers after it "
                f"(x, y, width and height of each box), but there are {len(values)}"
            )
        boxes = [Box(from_corner(*values[n : n + 4]), where) for n in range(0, len(values), 4)]
        builder.add(builder.finder.locate(match[1], path, where), boxes)


def read_vec(path: Path, builder: Builder, width: int | None) -> None:
    data = path.read_bytes()
    stated, area = _VEC_HEADER.unpack_from(data.ljust(_VEC_HEADER.size, b"\0"))
    count = (len(data) - _VEC_HEADER.size) // (1 + 2 * max(area, 1))
    if stated < 1 or area < 1 or count < 1:
        raise ValueError(f"{path}: not a .vec file, or one without samples")
    if width is None and math.isqrt(area) ** 2 != area:
        raise ValueError(
            f"{path}: its samples have {area} pixels and are not square, and a .vec file stores "
            "no width; give vec_width (--vec-width), the -w of opencv_createsamples"
        )
    width = math.isqrt(area) if width is None else width
    if width < 1 or area % width:
        raise ValueError(f"{path}: vec_width {width} does not divide its samples' {area} pixels")
    if stated > count:
        builder.note("samples that a .vec file counts but does not hold", path, stated - count)
    elif stated < count:
        builder.note("samples past the count of a .vec file left out", path, count - stated)
    layout = np.dtype([("spare", "u1"), ("pixels", "<i2", (area // width, width))])
    samples = np.frombuffer(data, layout, min(count, stated), _VEC_HEADER.size)["pixels"]
    if samples.min() < 0 or samples.max() > 255:
        raise ValueError(f"{path}: not a .vec file, as its pixels lie outside 0 to 255")
    for pixels in samples.astype(np.uint8):
        builder.add_crop(path, pixels)
