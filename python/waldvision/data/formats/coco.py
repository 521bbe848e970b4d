"""COCO's JSON."""

import json
import math
import mmap
from collections import defaultdict
from pathlib import Path
from typing import Any

from waldvision.data.files import read_text
from waldvision.data.formats.builder import Box, Builder, from_corner, from_middle, is_set, number


def is_coco(path: Path) -> bool:
    """Whether it holds objects. The captions and keypoints that come with COCO itself do not."""
    if path.name.startswith(("captions_", "person_keypoints_")) or path.stat().st_size == 0:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return data.find(b'"images"') >= 0 and data.find(b'"annotations"') >= 0


def _items(document: Any, key: str, path: Path) -> list[dict[str, Any]]:
    items = document.get(key) if isinstance(document, dict) else None
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise ValueError(f'{path}: not COCO, which has a list of objects under "{key}"')
    return items


def _key(value: Any) -> str:
    """Ids as text, since one file can spell an id as 7, 7.0 and "7"."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def read_coco(path: Path, builder: Builder) -> None:
    try:
        document = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"{path}: not valid JSON ({error}); export it again") from None
    images: dict[str, dict[str, Any]] = {}
    for image in _items(document, "images", path):
        if images.setdefault(_key(image.get("id")), image) is not image:
            raise ValueError(f"{path}: two images have the id {image.get('id')}; make ids unique")
    categories = _items(document, "categories", path) if document.get("categories") else []
    names = {
        _key(c.get("id")): _key(c.get("id") if c.get("name") is None else c["name"]).strip()
        for c in categories
    }

    boxes = defaultdict(list)
    for index, item in enumerate(_items(document, "annotations", path), 1):
        where, owner = f"{path}, annotation {index}", _key(item.get("image_id"))
        category = _key(item.get("category_id", ""))
        if owner not in images:
            builder.note("boxes of images that the file does not list dropped", where)
        elif names and category not in names:
            raise ValueError(f"{where}: category_id {category} is not among the categories")
        elif shape := _shape(item, where):
            ignored = is_set(item.get("iscrowd")) or is_set(item.get("ignore"))
            boxes[owner].append(
                Box(shape[0], where, names.get(category, category), ignored, shape[1])
            )
        else:
            raise ValueError(f'{where}: it has neither a "bbox" nor a polygon; export with boxes')
    for key, image in images.items():
        where = f"{path}, image {key}"
        size = [number(image.get(side) or 0, where, side) for side in ("width", "height")]
        file = builder.finder.locate(str(image.get("file_name", "")), path, where)
        builder.add(file, boxes[key], stated=size, where=where)


def _shape(item: dict[str, Any], where: str) -> tuple[list[float], float] | None:
    """Edges and angle."""
    if bbox := item.get("bbox"):
        if not isinstance(bbox, list) or len(bbox) not in (4, 5):
            raise ValueError(f"{where}: bbox must be [x, y, width, height], not {bbox!r}")
        values = [number(value, where) for value in bbox]
        if len(values) == 5:
            # Detectron2's rotated boxes start with the middle.
            return from_middle(*values[:4]), math.radians(values[4])
        attributes = item.get("attributes")
        degrees = attributes.get("rotation") if isinstance(attributes, dict) else 0
        return from_corner(*values), math.radians(number(degrees or 0, where, "rotation"))
    polygons = item.get("segmentation")
    if isinstance(polygons, list) and all(isinstance(part, list) for part in polygons):
        values = [number(value, where) for part in polygons for value in part]
        if len(values) > 2:
            return [pick(values[axis::2]) for pick in (min, max) for axis in (0, 1)], 0
    return None
