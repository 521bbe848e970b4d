"""Recognises the format and the layout of a data set, and reads it."""

import gc
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from waldvision.data.arrays import snapshots
from waldvision.data.dataset import Dataset, Sample
from waldvision.data.files import StrPath, files_in
from waldvision.data.formats import coco, crops, opencv, table, xml, yolo
from waldvision.data.formats.builder import Builder
from waldvision.data.formats.finder import ImageFinder, data_root
from waldvision.data.formats.memory import read_memory
from waldvision.data.formats.splits import SplitLists, is_split_list, split_name, splits_in
from waldvision.data.images import IMAGE_SUFFIXES

_YAML, _TABLES = (".yaml", ".yml"), (".csv", ".tsv")
_SUFFIXES = {".json", ".xml", ".vec", ".names", ".labels", *_YAML, *_TABLES, *opencv.LIST_SUFFIXES}
#: In a folder that holds several, the first wins.
FORMATS = ("coco", "voc", "imglab", "yolo", "opencv", "csv", "vec", "crops")

Reader = Callable[[Path, Builder], None]


class DatasetWarning(UserWarning):
    """Something in a data set was dropped or repaired."""


def read_dataset(
    path: StrPath | Iterable[Any],
    split: str | Sequence[str] | None = None,
    *,
    format: str | None = None,
    vec_width: int | None = None,
    bgr: bool = False,
) -> Dataset:
    """Read labelled images. They are decoded only when needed.

    Whatever is dropped or repaired is counted in the result's ``notes`` and shown in one
    ``DatasetWarning``.

    Parameters
    ----------
    path : file, folder, or iterable of ``(image, boxes)`` or ``(image, boxes, labels)``
        Pascal VOC, COCO, YOLO, dlib imglab, OpenCV info.dat, bg.txt and .vec, CSV, or folders of
        positive crops and backgrounds. docs/datasets.md lists the layouts.
    split : str or list of str
        Such as "train", "val" or "test". By default, all.
    format : str
        Picks among several in a folder: coco, voc, imglab, yolo, opencv, csv, vec or crops.
    vec_width : int
        The width of the samples in a .vec file, unless they are square.
    bgr : bool
        Arrays in memory are in OpenCV's channel order.

    Examples
    --------
    >>> import numpy as np
    >>> read_dataset([(np.zeros((40, 60)), [[5, 5, 25, 30]], ["cell"])])
    <Dataset (memory) of 1 images; boxes: cell 1>
    """
    if format not in (None, *FORMATS):
        raise ValueError(f"format must be one of {', '.join(FORMATS)}, not {format!r}")
    if isinstance(path, str | os.PathLike):
        names = [split] if isinstance(split, str) else split
        data = _read_path(Path(path), names, format, vec_width)
    elif split is not None:
        raise ValueError("images in memory have no splits; leave out split")
    else:
        builder = Builder(ImageFinder(Path()), None)
        read_memory(snapshots(path), builder, bgr)
        data = builder.dataset("memory")
    if data.notes:
        warnings.warn("; ".join(data.note_lines()), DatasetWarning, stacklevel=2)
    return data


def as_dataset(data: Dataset | StrPath | Iterable[Any]) -> Dataset:
    if isinstance(data, Dataset):
        return data
    if isinstance(data, str | os.PathLike):
        return read_dataset(data)
    items: list[Any] = list(snapshots(data))
    if all(isinstance(item, Sample) for item in items):
        return Dataset(tuple(items))
    return read_dataset(items)


@dataclass(frozen=True)
class _Source:
    path: Path
    read: Reader
    splits: frozenset[str]
    #: It is one image, so its splits are settled before it is read.
    single: bool


@contextmanager
def _without_collection() -> Iterator[None]:
    """Python would search the growing heap of boxes for cycles again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_collection()
def _read_path(
    path: Path, split: Sequence[str] | None, form: str | None, vec_width: int | None
) -> Dataset:
    if not path.exists():
        raise FileNotFoundError(f"{path}: no such file or folder")
    if path.is_file() and is_split_list(path) and opencv.list_kind(path) != "boxes":
        in_voc = path.resolve().parent.name.lower() == "main"
        root = Path(os.path.normpath(path.parent / "../..")) if in_voc else path.parent
        return _read_path(root, split or [path.stem], form, vec_width)
    layout = _Layout(path, vec_width)
    found = {name: layout.sources(name) for name in ([form] if form else FORMATS)}
    present = [name for name, sources in found.items() if sources]
    if not present:
        raise ValueError(
            f"{path}: found no {form or 'VOC, COCO, YOLO, imglab, OpenCV or CSV'} labels, and no "
            "folders called positives and negatives"
        )
    builder = Builder(layout.finder, None if split is None else set(map(split_name, split)))
    for source in found[present[0]]:
        if builder.enter(source.splits) or not (source.single or source.splits):
            source.read(source.path, builder)
    for other in present[1:]:
        if other not in ("vec", "crops"):
            text = f"files in another format left out (format={other!r} reads them)"
            builder.note(text, found[other][0].path, len(found[other]))
    if split is None and path.is_dir() and present[0] != "yolo":
        builder.note_unlabelled(filter(layout.is_given, layout.finder.images))
    for name in split or ():
        if split_name(name) not in builder.seen_splits:
            known = ", ".join(sorted(builder.seen_splits)) or "none"
            raise ValueError(f"{path} has no split {name!r}; its splits are: {known}")
    data = builder.dataset(present[0])
    if len(data) == 0:
        raise ValueError(f"{path}: the labels name no image")
    return data


class _Layout:
    """The files that a path stands for, sorted by format."""

    def __init__(self, path: Path, vec_width: int | None) -> None:
        self._path, self._vec_width = path, vec_width
        self._whole = path.is_dir() or path.suffix.lower() in _YAML
        self._folder = path if path.is_dir() else path.parent
        root = data_root(self._folder)
        self._given = list(files_in(self._folder, _SUFFIXES)) if self._whole else [path]
        if path.is_dir() and not self._given:
            root = _root_of_images(path)
        self.finder, given = ImageFinder(root), os.path.normpath(self._folder)
        self._holds = cache(lambda folder: Path(os.path.normpath(folder)).is_relative_to(given))

    def is_given(self, path: Path) -> bool:
        return self._holds(os.path.split(path)[0])

    @cached_property
    def _nearby(self) -> list[Path]:
        """Label files, also those outside a folder of images or of labels that was given."""
        if self.finder.root == self._folder or not self._whole:
            return self._given
        return list(files_in(self.finder.root, _SUFFIXES))

    @cached_property
    def _config(self) -> tuple[Path, dict[str, Any]]:
        """YOLO's data.yaml: the one given, or the nearest, which may be above a split's folder."""
        above = [self._folder / up / "data.yaml" for up in ("..", "../..")]
        files = [path for path in self._nearby if path.suffix.lower() in _YAML]
        files = sorted(files, key=lambda path: (path != self._path, len(path.parts)))
        for path in [*files, *filter(Path.is_file, above)]:
            if config := yolo.read_config(path):
                return path, config
        return self._path, {}

    def _with(self, *suffixes: str) -> list[Path]:
        return [path for path in self._given if path.suffix.lower() in suffixes]

    def _folders(self, folder: Path) -> tuple[str, ...]:
        parts = folder.parts[len(self.finder.root.parts) :]
        # The folder that was given can name a split itself, but only by a bare word.
        own = self.finder.root.resolve().name
        return (own, *parts) if split_name(own) in splits_in([own]) else parts

    def _whole_files(self, paths: Iterable[Path], read: Reader) -> list[_Source]:
        return [
            _Source(p, read, splits_in([*self._folders(p.parent), p.stem]), False) for p in paths
        ]

    def _single_files(
        self, paths: Sequence[Path], read: Reader, named: Sequence[tuple[str, Path]] = ()
    ) -> list[_Source]:
        if not paths:
            return []
        lists = [(split_name(path.stem), path) for path in self._nearby if is_split_list(path)]
        listed = SplitLists(lists + [(name, path) for name, path in named if path.is_file()])
        folders = [(name, path.resolve()) for name, path in named if path.is_dir()]

        @cache
        def by_folder(folder: Path) -> tuple[frozenset[str], frozenset[str]]:
            real = folder.resolve()
            configured = frozenset(name for name, top in folders if real.is_relative_to(top))
            return configured, splits_in(self._folders(folder))

        def splits(path: Path) -> frozenset[str]:
            configured, by_name = by_folder(path.parent)
            return configured or listed.of(path) or by_name

        return [_Source(path, read, splits(path), True) for path in paths]

    def sources(self, form: str) -> list[_Source]:
        alone = not self._whole
        match form:
            case "coco":
                files = [path for path in self._with(".json") if alone or coco.is_coco(path)]
                return self._whole_files(files, coco.read_coco)
            case "voc":
                files = [path for path, tag in self._xml.items() if tag in ("annotation", "")]
                files = files or [
                    path for path, tag in self._xml.items() if alone and tag != "dataset"
                ]
                return self._single_files(files, xml.read_voc)
            case "imglab":
                files = [path for path, tag in self._xml.items() if tag == "dataset"]
                return self._whole_files(files, xml.read_imglab)
            case "yolo":
                return self._yolo() if self._whole else []
            case "opencv":
                if alone and self._with(*opencv.LIST_SUFFIXES) and not table.is_table(self._path):
                    return self._whole_files(self._given, opencv.read_list)
                return self._beside_backgrounds(self._lists("boxes"), opencv.read_list)
            case "csv":
                files = [path for path in self._with(*_TABLES, ".txt") if self._is_table(path)]
                return self._whole_files(files, table.read_table)
            case "vec":
                read = partial(opencv.read_vec, width=self._vec_width)
                return self._beside_backgrounds(self._with(".vec"), read)
            case _:
                return list(self._crops(True, False)) if self._whole else []

    @cached_property
    def _xml(self) -> dict[Path, str]:
        return {path: xml.root_tag(path) for path in self._with(".xml")}

    def _is_table(self, path: Path) -> bool:
        if self._whole:
            return path.suffix.lower() in _TABLES and table.is_table(path)
        return path.suffix.lower() in _TABLES or table.is_table(path)

    def _lists(self, kind: str) -> list[Path]:
        return [
            path for path in self._with(*opencv.LIST_SUFFIXES) if opencv.list_kind(path) == kind
        ]

    def _beside_backgrounds(self, paths: list[Path], read: Reader) -> list[_Source]:
        sources = self._whole_files(paths, read)
        if not paths or not self._whole:
            return sources
        lists = filter(crops.is_background_list, self._lists("images"))
        return sources + (self._whole_files(lists, opencv.read_list) or list(self._crops(False)))

    def _crops(self, *kinds: bool) -> Iterator[_Source]:
        root = self.finder.root
        for positive in kinds:
            images = [p for p in self.finder.images if crops.is_positive(p, root) is positive]
            if positive and not images:
                return
            yield from self._single_files(images, _add_crop if positive else _add_background)

    def _yolo(self) -> list[_Source]:
        if not any(path.suffix.lower() in (".txt", *_YAML) for path in self._nearby):
            return []
        place, config = self._config
        named = list(yolo.config_splits(place, config))
        files, images = list(self._nearby), list(self.finder.images)
        for _, folder in named if place.parent == self._folder else ():
            # A data.yaml can point out of its own folder.
            if folder.is_dir() and not folder.resolve().is_relative_to(self._folder.resolve()):
                images += files_in(folder, IMAGE_SUFFIXES)
                files += files_in(_root_of_images(folder), _SUFFIXES)
        labels = yolo.YoloLabels(files, config)
        pairs = {image: labels.of(image) for image in images}
        if self.finder.root != self._folder:
            pairs = {k: v for k, v in pairs.items() if self.is_given(k) or (v and self.is_given(v))}
        return self._single_files(list(pairs), labels.read, named) if any(pairs.values()) else []


def _root_of_images(folder: Path) -> Path:
    """Where the labels of a folder like images/ or images/train/ are to be found."""
    for inner, outer in ((".", ".."), ("..", "../..")):
        if (folder / inner).resolve().name.lower() == "images":
            return Path(os.path.normpath(folder / outer))
    return folder


def _add_crop(path: Path, builder: Builder) -> None:
    builder.add_crop(path)


def _add_background(path: Path, builder: Builder) -> None:
    builder.add(path, [])


def read_backgrounds(given: StrPath | Iterable[Any]) -> list[Sample]:
    """Samples without boxes, from folders, lists such as bg.txt, image files or arrays."""
    samples: list[Sample] = []
    for item in [given] if isinstance(given, str | os.PathLike) else snapshots(given):
        path = Path(item) if isinstance(item, str | os.PathLike) else None
        builder = Builder(ImageFinder(path.parent if path else Path()), None)
        if path and path.is_dir():
            read_memory([(image, []) for image in files_in(path, IMAGE_SUFFIXES)], builder, False)
        elif path and path.suffix.lower() in opencv.LIST_SUFFIXES:
            opencv.read_list(path, builder)
        else:
            read_memory([(item, [])], builder, False)
        if not (found := builder.dataset("memory")):
            raise ValueError(f"{path}: found no background images there")
        samples += found
    return samples
