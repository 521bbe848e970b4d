"""Pascal VOC, one XML file for each image, and dlib's imglab, one for all."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from waldvision.data.formats.builder import Box, Builder, from_corner, from_middle, is_set, number
from waldvision.data.formats.finder import written_path


def root_tag(path: Path) -> str:
    """Reads no further than the first tag. A damaged file is left to its reader to report."""
    parser: Any = ElementTree.XMLPullParser(["start"])
    with path.open("rb") as file, suppress(ElementTree.ParseError, LookupError, ValueError):
        size = 64
        while chunk := file.read(size := 2 * size):
            parser.feed(chunk)
            for _, element in parser.read_events():
                return str(element.tag).lower()
    return ""


def _parse(path: Path) -> Element:
    try:
        root = ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise ValueError(f"{path}: not well-formed XML ({error}); export it again") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    return root


def _text(element: Element | None, tag: str) -> str:
    return "" if element is None else (element.findtext(tag) or "").strip()


def read_voc(path: Path, builder: Builder) -> None:
    root = _parse(path)
    if root.tag != "annotation":
        raise ValueError(
            f"{path}: <{root.tag}> is neither VOC's <annotation> nor imglab's <dataset>"
        )
    # The <filename> goes stale when files are renamed, so the XML file's own name comes first.
    written = _text(root, "filename") or _text(root, "path") or path.stem
    relative = written_path(_text(root, "path"))
    if relative.parts[:1] == ("..",) and os.path.isfile(path.parent / relative):  # noqa: PTH113
        image = path.parent / relative
    elif candidates := builder.finder.named(path.stem):
        hint = written_path(_text(root, "folder")) / written_path(written)
        image = builder.finder.choose(candidates, hint, path, path)
    else:
        image = builder.finder.locate(written, path, path)
    size = [
        number(_text(root.find("size"), s) or 0, str(path), f"<{s}>") for s in ("width", "height")
    ]
    objects = enumerate(root.findall("object"), 1)
    boxes = [_voc_box(item, f"{path}, object {index}") for index, item in objects]
    builder.add(image, boxes, stated=size, where=path)


def _voc_box(item: Element, where: str) -> Box:
    def values(parent: str, *names: str) -> list[float]:
        shape = item.find(parent)
        return [number(_text(shape, n), where, f"<{n}> of <{parent}>") for n in names]

    label, ignored = _text(item, "name"), is_set(_text(item, "difficult"))
    if item.find("robndbox") is not None:
        *shape, angle = values("robndbox", "cx", "cy", "w", "h", "angle")
        return Box(from_middle(*shape), where, label, ignored, angle)
    edges = values("bndbox", "xmin", "ymin", "xmax", "ymax")
    # Pixels count from 1 and both ends are inside. Equal ends are a stray click, and stay empty.
    for axis in (0, 1):
        if edges[axis] != edges[axis + 2]:
            edges[axis if edges[axis] < edges[axis + 2] else axis + 2] -= 1
    return Box(edges, where, label, ignored)


def read_imglab(path: Path, builder: Builder) -> None:
    for index, image in enumerate(_parse(path).findall("images/image"), 1):
        where, boxes = f"{path}, image {index}", []
        for count, box in enumerate(image.findall("box"), 1):
            place = f"{where}, box {count}"
            shape = [
                number(box.get(name), place, name) for name in ("left", "top", "width", "height")
            ]
            angle = number(box.get("angle", 0), place, "angle")
            ignored = is_set(box.get("ignore")) or is_set(box.get("difficult"))
            boxes.append(Box(from_corner(*shape), place, _text(box, "label"), ignored, angle))
        size = [number(image.get(side) or 0, where, side) for side in ("width", "height")]
        file = builder.finder.locate(image.get("file", ""), path, where)
        builder.add(file, boxes, stated=size, where=where)
