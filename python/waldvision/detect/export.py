"""Writes detections as they come, one image or frame at a time."""

import csv
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from waldvision.detect.detections import Detections

#: A spreadsheet runs a cell that starts with one of these as a formula.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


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


def as_cell(text: str) -> str:
    """Text that a spreadsheet shows and does not run.

    >>> as_cell("=1+1"), as_cell("cat")
    ("'=1+1", 'cat')
    """
    is_formula = text.startswith(FORMULA_STARTS) or text.lstrip(" '").startswith(FORMULA_STARTS)
    return f"'{text}" if is_formula else text


def write_json_lines(records: Iterable[Record], file: TextIO) -> None:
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


def write_csv(records: Iterable[Record], file: TextIO) -> None:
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
