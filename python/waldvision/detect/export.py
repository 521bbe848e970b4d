"""Writes detections as they come, in formats that ``read_dataset`` and other tools read."""

import csv
import json
import os
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from waldvision.data.files import StrPath, as_cell, replacing, unique_path
from waldvision.data.images import stored_geometry
from waldvision.detect.detections import Detections

FORMATS = ("jsonl", "csv", "coco", "voc", "yolo")
#: These have no place for the frames of a video.
IMAGE_FORMATS = ("coco", "voc", "yolo")
#: These have a file for each image.
FOLDER_FORMATS = ("voc", "yolo")
_BY_SUFFIX = {".csv": "csv", ".json": "coco"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Record:
    """What was found in one image, or in one frame of a video."""

    path: Path
    #: Width and height.
    size: tuple[int, int]
    found: Detections
    frame: int | None = None

    def rows(self) -> Iterator[tuple[str, float, list[float]]]:
        """Label, score and box, rounded for text."""
        found = self.found
        scores, boxes = found.scores.round(4).tolist(), found.boxes.round(2).tolist()
        return zip(found.labels.tolist(), scores, boxes, strict=True)


def write_detections(
    path: StrPath,
    images: Iterable[StrPath],
    found: Iterable[Detections],
    *,
    format: str | None = None,
    labels: Sequence[str] = (),
) -> None:
    """Save what was found in each image file.

    Parameters
    ----------
    path : path
        A file, or for "voc" and "yolo" a folder, in which nothing is ever overwritten.
    format : "jsonl", "csv", "coco", "voc" or "yolo"
        By default "csv" for a .csv file, "coco" for a .json file, and otherwise "jsonl".
    labels : list of str
        Fixes the order of the class numbers; give ``detector.labels``.
    """
    records = []
    for image, detections in zip(images, found, strict=True):
        size, orientation = stored_geometry(image)
        records.append(Record(Path(image), size[::-1] if orientation > 4 else size, detections))
    write_records(records, Path(path), format_for(Path(path), format), labels)


def format_for(path: Path | None, form: str | None) -> str:
    if not form and path and path.suffix.lower() == ".xml":
        raise ValueError(
            f"{path}: VOC has an XML file for each image; name a folder, and the format"
        )
    form = form or _BY_SUFFIX.get(path.suffix.lower() if path else "", "jsonl")
    if form not in FORMATS:
        raise ValueError(f"format must be one of {', '.join(FORMATS)}, not {form!r}")
    if path is None and form in FOLDER_FORMATS:
        raise ValueError(f"{form} is a file for each image; name their folder with --output")
    return form


def write_records(
    records: Iterable[Record],
    path: Path | None,
    form: str,
    labels: Sequence[str],
    *,
    resumed: bool = False,
) -> None:
    """Write in place, so that a run that is cut short keeps what it has found.

    If it is ``resumed``, the files that a folder has already are kept.
    """
    numbers = {label: index for index, label in enumerate(labels)}
    if path and form in FOLDER_FORMATS:
        return _write_folder(records, path, form, numbers, resumed)
    opened = path.open("w", encoding="utf-8", errors="backslashreplace") if path else None
    with opened or nullcontext(sys.stdout) as file:
        if form == "coco":
            _write_coco(records, file, path.parent if path else Path(), numbers)
        else:
            (_write_csv if form == "csv" else _write_json_lines)(records, file)


def _write_json_lines(records: Iterable[Record], file: TextIO) -> None:
    for record in records:
        line = {
            "file": str(record.path),
            **({} if record.frame is None else {"frame": record.frame}),
            "width": record.size[0],
            "height": record.size[1],
            "detections": [
                {"label": label, "score": score, "box": box} for label, score, box in record.rows()
            ],
        }
        print(json.dumps(line), file=file, flush=True)


def _write_csv(records: Iterable[Record], file: TextIO) -> None:
    table = csv.writer(file, lineterminator="\n")
    table.writerow(["file", "frame", "label", "score", "left", "top", "right", "bottom"])
    # Text is quoted, so that a spreadsheet that splits at semicolons starts no cell inside it.
    table = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    for record in records:
        name = as_cell(str(record.path))
        table.writerows(
            [name, record.frame, as_cell(label), score, *box] for label, score, box in record.rows()
        )
        file.flush()


def _write_coco(
    records: Iterable[Record], file: TextIO, folder: Path, numbers: dict[str, int]
) -> None:
    import shutil
    import tempfile

    count = 0
    # The boxes come after all images, and wait on disk so that memory stays flat.
    with tempfile.TemporaryFile("w+") as boxes:
        file.write('{"info": {}, "images": [')
        try:
            for image, record in enumerate(records, 1):
                name, (width, height) = _relative(record.path, folder), record.size
                entry = {"id": image, "file_name": name, "width": width, "height": height}
                file.write(", " * (image > 1) + json.dumps(entry))
                for label, score, (left, top, right, bottom) in record.rows():
                    sides, count = (round(right - left, 2), round(bottom - top, 2)), count + 1
                    entry = {
                        "id": count,
                        "image_id": image,
                        "category_id": numbers.setdefault(label, len(numbers)) + 1,
                        "bbox": [left, top, *sides],
                        "area": round(sides[0] * sides[1], 2),
                        "iscrowd": 0,
                        "score": score,
                    }
                    boxes.write(", " * (count > 1) + json.dumps(entry))
        finally:
            file.write('], "annotations": [')
            boxes.seek(0)
            shutil.copyfileobj(boxes, file)
            categories = [{"id": index + 1, "name": label} for label, index in numbers.items()]
            print(f'], "categories": {json.dumps(categories)}}}', file=file)


def _relative(path: Path, folder: Path) -> str:
    path, folder = path.parent.resolve() / path.name, folder.resolve()
    # On Windows no relative path leads from one drive to another.
    return (Path(os.path.relpath(path, folder)) if path.drive == folder.drive else path).as_posix()


def _write_folder(
    records: Iterable[Record], folder: Path, form: str, numbers: dict[str, int], resumed: bool
) -> None:
    def create(path: Path, text: str) -> None:
        if not os.path.lexists(path):
            with replacing(path) as temporary:
                temporary.write_text(text, "utf-8")
        elif not resumed:
            raise FileExistsError(f"{path} exists, and may be true labels; use a new folder")
        elif path.read_text("utf-8", "replace") != text:
            warnings.warn(f"kept {path}, which differs from the detections", stacklevel=2)

    def names() -> str:
        return "".join(f"{' '.join(label.splitlines())}\n" for label in numbers)

    folder.mkdir(parents=True, exist_ok=True)
    taken, listed = {str(folder / "classes.txt").casefold()}, len(numbers)
    if form == "yolo":
        create(folder / "classes.txt", names())
    try:
        for record in records:
            wanted = folder / f"{record.path.stem}.{'xml' if form == 'voc' else 'txt'}"
            path = unique_path(wanted, taken)
            if form == "yolo" and path != wanted:
                raise ValueError(
                    f"{record.path}: {wanted.name} is taken, and YOLO ties labels to images by "
                    "name alone; rename the image or use another format"
                )
            create(path, _voc(record, folder) if form == "voc" else _yolo(record, numbers))
    finally:
        if form == "yolo" and len(numbers) > listed:
            (folder / "classes.txt").write_text(names(), encoding="utf-8")


def _voc(record: Record, folder: Path) -> str:
    from xml.etree import ElementTree

    def add(parent: ElementTree.Element, **children: object) -> None:
        for tag, value in children.items():
            ElementTree.SubElement(parent, tag).text = _NOT_XML.sub("\ufffd", str(value))

    root = ElementTree.Element("annotation")
    add(root, folder=record.path.parent.name, filename=record.path.name)
    add(root, path=_relative(record.path, folder))
    add(ElementTree.SubElement(root, "size"), width=record.size[0], height=record.size[1], depth=3)
    for label, score, box in record.rows():
        item, (left, top, right, bottom) = ElementTree.SubElement(root, "object"), map(round, box)
        add(item, name=label, difficult=0, score=score)
        add(
            ElementTree.SubElement(item, "bndbox"),
            xmin=left + 1,
            ymin=top + 1,
            xmax=right,
            ymax=bottom,
        )
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode") + "\n"


def _yolo(record: Record, numbers: dict[str, int]) -> str:
    (width, height), lines = record.size, []
    for label, _, (left, top, right, bottom) in record.rows():
        x, y = (left + right) / 2 / width, (top + bottom) / 2 / height
        shape = f"{x:.6f} {y:.6f} {(right - left) / width:.6f} {(bottom - top) / height:.6f}"
        lines.append(f"{numbers.setdefault(label, len(numbers))} {shape}\n")
    return "".join(lines)
