"""CSV: a row for each box, with columns found by their headers."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path

from waldvision.data.files import from_cell, read_text
from waldvision.data.formats.builder import Box, Builder, from_corner, from_middle, is_set, number
from waldvision.data.formats.splits import split_name

#: Names as they are without letter case, separators, units and a leading "box".
_NAMES = {
    "file": "filename file filepath imagepath imagefile imagename imagefilename path "
    "image img imgpath imgname imageid frame name",
    "label": "label classname labelname class category categoryname name classid categoryid type",
    "ignored": "ignore ignored difficult iscrowd",
    "split": "split subset set",
    "image width": "imagewidth imgwidth imgw",
    "image height": "imageheight imgheight imgh",
}
_CORNERS = (
    "xmin ymin xmax ymax",
    "minx miny maxx maxy",
    "left top right bottom",
    "x0 y0 x1 y1",
    "x1 y1 x2 y2",
)
_STARTS = ("xmin ymin", "left top", "x0 y0", "x1 y1", "x y")
_MIDDLES = ("cx cy", "xc yc", "xcenter ycenter", "centerx centery", "xcentre ycentre")
_SIZES = ("w h", "width height")
#: Rows that may stand above the header.
_TITLE_ROWS = 30
_GROUPED = re.compile(r"[1-9]\d?[.,]\d{3}")

Rows = Iterator[tuple[int, list[str]]]


@dataclass(frozen=True)
class _Columns:
    names: list[str]
    roles: dict[str, int]
    box: list[int]
    to_edges: Callable[..., list[float]]


def _plain(header: str) -> str:
    return re.sub(r"^b?box(?=.)", "", re.sub(r"\(.*\)|\[.*\]|[\W_]", "", header.lower()))


def _columns(row: list[str]) -> _Columns | None:
    names = [_plain(cell) for cell in row]
    layouts: list[tuple[str, Callable[..., list[float]]]] = [
        *((corners, lambda *edges: list(edges)) for corners in _CORNERS),
        *((" ".join(pair), from_middle) for pair in product(_MIDDLES, _SIZES)),
        *((" ".join(pair), from_corner) for pair in product(_STARTS, _SIZES)),
    ]
    layout = next((entry for entry in layouts if set(entry[0].split()) <= set(names)), None)
    if layout is None:
        return None
    box, roles = [names.index(name) for name in layout[0].split()], dict[str, int]()
    for role, choices in _NAMES.items():
        # Once the box is accounted for, a plain width and height can only be the image's.
        for choice in [*choices.split(), *role.split()[1:]]:
            if choice in names and names.index(choice) not in [*box, *roles.values()]:
                roles.setdefault(role, names.index(choice))
    return _Columns(row, roles, box, layout[1]) if "file" in roles else None


def _table(text: str) -> tuple[_Columns, Rows] | None:
    """The header, under whichever separator makes one, and the rows after it."""
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
        for _, row in islice(rows, _TITLE_ROWS):
            if columns := _columns(row):
                return columns, rows
    return None


def is_table(path: Path) -> bool:
    with path.open("rb") as file:
        return (
            _table(file.read(2**14).decode("utf-8-sig", "replace").replace("\r", "\n")) is not None
        )


def read_table(path: Path, builder: Builder) -> None:
    text = read_text(path)
    try:
        table = _table(text)
        rows = [(line, row) for line, row in table[1] if any(row)] if table else []
    except csv.Error as error:
        raise ValueError(f"{path}: not CSV ({error}); check its quotes") from None
    if table is None:
        raise ValueError(
            f"{path}: its columns do not say what the boxes are. It starts with "
            f"{text.strip().partition(chr(10))[0][:200]!r}; it needs a header with file, and "
            "either xmin, ymin, xmax, ymax or x, y, width, height"
        )
    columns = table[0]
    rows = [(line, row) for line, row in rows if row != columns.names]
    for line, row in rows:
        if any(row[len(columns.names) :]):
            raise ValueError(f"{path}, line {line}: more cells than columns; quote any commas")
        row += [""] * (len(columns.names) - len(row))
    _read_rows(path, columns, rows, builder)


def _read_rows(
    path: Path, columns: _Columns, rows: list[tuple[int, list[str]]], builder: Builder
) -> None:
    roles = {"label": _unnamed_label(path, columns, rows), **columns.roles}
    cells = [row[column] for _, row in rows for column in columns.box]
    fractional = [cell for cell in cells if "," in cell or "." in cell]
    if fractional and all(map(_GROUPED.fullmatch, fractional)):
        raise ValueError(
            f"{path}: {fractional[0]} could be a decimal or thousands; save the numbers without "
            "thousands separators, or with another number of decimals"
        )

    def value(row: list[str], column: int, where: str) -> float:
        return number(row[column].replace(",", "."), where, f"column {columns.names[column]}")

    shapes = {
        line: [value(row, column, f"{path}, line {line}") for column in columns.box]
        for line, row in rows
        if any(row[column] for column in columns.box)
    }
    relative = bool(fractional) and max(map(max, shapes.values())) <= 1.01
    images = defaultdict(list)
    for line, row in rows:
        cell = {role: row[column] for role, column in roles.items() if column is not None}
        where, boxes = f"{path}, line {line}", []
        sides = (roles.get(f"image {side}") for side in ("width", "height"))
        stated = [value(row, at, where) if at is not None and row[at] else 0 for at in sides]
        if line in shapes:
            label, ignored = from_cell(cell.get("label", "")), is_set(cell.get("ignored"))
            boxes = [Box(columns.to_edges(*shapes[line]), where, label, ignored, 0, relative)]
        images[from_cell(cell["file"]), cell.get("split", "")].append((boxes, stated, where))
    whole_file = builder.splits
    for (name, split), entries in images.items():
        if builder.enter(frozenset([split_name(split)]) if split else whole_file):
            _, stated, where = entries[0]
            image = builder.finder.locate(name, path, where)
            boxes = [box for some, _, _ in entries for box in some]
            _refuse_image_sizes(image, boxes, columns, builder)
            builder.add(image, boxes, stated=stated, where=where)


def _unnamed_label(path: Path, columns: _Columns, rows: list[tuple[int, list[str]]]) -> int | None:
    """Without a column that is called so, the only other one that holds words is the class."""
    if "label" in columns.roles:
        return None
    others = set(range(len(columns.names))) - {*columns.box, *columns.roles.values()}
    texts = [n for n in sorted(others) if any(re.search(r"[^\W\d_]", row[n]) for _, row in rows)]
    if len(texts) > 1:
        names = " and ".join(repr(columns.names[n]) for n in texts)
        raise ValueError(f"{path}: columns {names} could each be the class; call one of them label")
    return texts[0] if texts else None


def _refuse_image_sizes(image: Path, boxes: list[Box], columns: _Columns, builder: Builder) -> None:
    """A box as large as its image that does not start in the corner is no box."""
    if columns.to_edges in (from_corner, from_middle):
        size = builder.size_of(image)
        for box in boxes:
            left, top, right, bottom = box.edges
            if (right - left, bottom - top) == size and max(abs(left), abs(top)) > 1:
                names = ", ".join(columns.names[column] for column in columns.box)
                raise ValueError(
                    f"{box.where}: of the columns {names}, the last two are the image's size, "
                    "not the box's; add columns xmax and ymax"
                )
