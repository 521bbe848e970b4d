"""YOLO: a text file for each image, with class numbers and boxes as fractions."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from waldvision.data.files import read_text
from waldvision.data.formats.builder import Box, Builder, from_middle, number
from waldvision.data.formats.finder import folded, written_path
from waldvision.data.formats.splits import split_name

_NAME_LISTS = re.compile(r".*\.names|_?(classes|labels|class_names|darknet)\.(txt|labels)", re.I)
#: Fractions stray a little by rounding and overhang. Beyond this they are pixels.
_LARGEST_FRACTION = 2
_SPLITS = "train", "val", "valid", "test"


def read_config(path: Path) -> dict[str, Any]:
    """The contents of a data.yaml, or nothing if it is some other YAML file."""
    import yaml

    try:
        # This loader leaves all values as text, so that a class called "no" or "01" keeps its name.
        config = yaml.load(read_text(path), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(f"{path}: not valid YAML ({' '.join(str(error).split())})") from None
    if not isinstance(config, dict) or not ("names" in config or "train" in config):
        return {}
    for key in ("path", "names", *_SPLITS):
        # Nested aliases can stand for more text than any memory holds.
        value = config.get(key, "")
        items = value.values() if isinstance(value, dict) else value
        if not all(isinstance(item, str) for item in items):
            raise ValueError(f"{path}: {key} must be text, or a flat list of it")
    return config


def config_splits(path: Path, config: dict[str, Any]) -> Iterator[tuple[str, Path]]:
    """Each split's folders and lists. Their paths are often those of another machine."""
    base = written_path(str(config.get("path", "")))
    for key in _SPLITS:
        entries = config.get(key) or []
        for entry in entries if isinstance(entries, list) else [entries]:
            whole = base / written_path(str(entry))
            parts = [part for part in whole.parts if part not in ("/", "..")]
            # What lies under the file's own folder wins over whatever else the path may reach.
            places = [path.parent.joinpath(*parts[n:]) for n in range(len(parts))]
            places.append(path.parent / whole)
            if place := next((place for place in places if place.exists()), None):
                yield split_name(key), place


class YoloLabels:
    """The label files among ``files``, and the names of their classes."""

    def __init__(self, files: Sequence[Path], config: dict[str, Any]) -> None:
        self._lists = [path for path in files if _NAME_LISTS.fullmatch(path.name)]
        texts = {path for path in files if path.suffix.lower() == ".txt"}.difference(self._lists)
        self._texts = {folded(str(path.with_suffix(""))): path for path in sorted(texts)}
        self._config = config
        self._names_by_folder: dict[Path, dict[int, str]] = {}

    def of(self, image: Path) -> Path | None:
        """The label file of an image."""
        folders = image.parent.parts
        # Only folders are swapped: a file can be called images-18.jpg.
        swapped = (
            Path(*folders[:n], "labels", *folders[n + 1 :]) for n in reversed(range(len(folders)))
        )
        for folder in (image.parent, *swapped, image.parent / "labels"):
            if path := self._texts.get(folded(str(folder / image.stem))):
                return path
        return None

    @cached_property
    def _configured_names(self) -> dict[int, str]:
        names = self._config.get("names") or []
        if isinstance(names, str):
            return {}
        pairs = names.items() if isinstance(names, dict) else enumerate(names)
        return {int(number(k, "data.yaml", "a class number")): str(v).strip() for k, v in pairs}

    def _names(self, folder: Path) -> dict[int, str]:
        if self._configured_names or not self._lists:
            return self._configured_names
        if folder not in self._names_by_folder:
            nearest = max(
                self._lists, key=lambda p: (folder.is_relative_to(p.parent), len(p.parts))
            )
            lines = (line.strip() for line in read_text(nearest).splitlines())
            self._names_by_folder[folder] = dict(enumerate(filter(None, lines)))
        return self._names_by_folder[folder]

    def read(self, image: Path, builder: Builder) -> None:
        path = self.of(image)
        if path is None:
            builder.note("images with no labels left out", image)
            return
        rows, names = enumerate(read_text(path).splitlines(), 1), self._names(path.parent)
        boxes = [
            self._box(fields, f"{path}, line {line}", names, builder)
            for line, text in rows
            if (fields := text.partition("#")[0].replace(",", ".").split())
        ]
        builder.add(image, boxes)

    def _box(self, fields: list[str], where: str, names: dict[int, str], builder: Builder) -> Box:
        if len(fields) < 5:
            raise ValueError(f"{where}: a YOLO line is: class, x, y, width, height, with spaces")
        index = number(fields[0], where, "the class")
        if index < 0 or index % 1 or (names and index not in names):
            raise ValueError(f"{where}: there is no class {fields[0]}; the classes are {names}")
        values = [number(field, where) for field in fields[1:]]
        if len(values) <= 5 or "kpt_shape" in self._config:
            values = values[:4]
            edges = from_middle(*values)
        else:
            values = values[: len(values) // 2 * 2]
            builder.note(
                "polygons and rotated boxes replaced by the upright box around them", where
            )
            edges = [pick(values[axis::2]) for pick in (min, max) for axis in (0, 1)]
        if max(values) > _LARGEST_FRACTION:
            raise ValueError(f"{where}: {max(values):g} is no fraction; divide by the image's size")
        return Box(edges, where, names.get(int(index), str(int(index))), relative=True)
