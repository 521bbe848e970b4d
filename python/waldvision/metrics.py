"""How well detections match true boxes, by the rules of COCO at one overlap."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from waldvision.boxes import Boxes, areas, overlaps, shared_areas
from waldvision.data.arrays import Floats

#: Recall levels at which COCO samples the precision.
_COCO_LEVELS = 101


@dataclass(frozen=True, eq=False)
class Marks:
    """Boxes of one class across a data set: detections, best first, or true objects."""

    #: The index of each box's image.
    images: NDArray[np.intp]
    boxes: Boxes
    labels: NDArray[np.str_]
    #: For a true object, the score of the detection that found it, or else ``-inf``.
    scores: Floats
    matched: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.scores)

    def select(self, which: NDArray[np.intp] | NDArray[np.bool_]) -> Self:
        return type(self)(*(column[which] for column in vars(self).values()))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """All of them, best first. Equal scores keep their order."""
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        marks = cls(*map(np.concatenate, columns))
        return marks.select(np.argsort(-marks.scores, kind="stable"))


def match_image(
    image: int,
    label: str,
    boxes: Boxes,
    scores: Floats,
    truth: Boxes,
    ignored: Boxes,
    overlap: float,
) -> tuple[Marks, Marks]:
    """The detections and the objects of one image.

    Best first, a detection claims the free object that it overlaps most. One that claims none and
    lies in an ignored box is dropped.
    """
    order = np.argsort(-scores, kind="stable")
    boxes, scores = boxes[order], scores[order]
    hits, found_at = np.zeros(len(boxes), bool), np.full(len(truth), -np.inf)
    claimed = np.zeros(len(truth), bool)
    table = overlaps(boxes, truth) if len(boxes) and len(truth) else np.empty((0, 0))
    for row in np.flatnonzero((table >= overlap).any(1)):
        free = np.where(claimed, 0, table[row])
        if free.max() >= overlap:
            best = len(free) - 1 - free[::-1].argmax()
            hits[row], claimed[best], found_at[best] = True, True, scores[row]
    if len(ignored):
        excused = (shared_areas(boxes, ignored) >= overlap * areas(boxes)[:, None]).any(1)
        boxes, scores, hits = (column[hits | ~excused] for column in (boxes, scores, hits))

    def marks(boxes: Boxes, scores: Floats, matched: NDArray[np.bool_]) -> Marks:
        return Marks(np.full(len(boxes), image), boxes, np.full(len(boxes), label), scores, matched)

    return marks(boxes, scores, hits), marks(truth, found_at, claimed)


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """A detector's results on a data set.

    The curves ``scores``, ``precision``, ``recall`` and ``false_alarms_per_image`` have an entry
    for each detection, best first. With several classes they pool all of them, while the averages
    of precision are means over ``classes``.
    """

    images: int
    detections: Marks
    objects: Marks
    #: The detector's own threshold for each class, if it has one.
    thresholds: Mapping[str, float] = field(default_factory=dict)
    overlap: float = 0.5

    @property
    def classes(self) -> dict[str, Self]:
        """The evaluation of each class that has objects here."""
        return {
            label: type(self)(
                self.images,
                self.detections.select(self.detections.labels == label),
                self.objects.select(self.objects.labels == label),
                self.thresholds,
                self.overlap,
            )
            for label in np.unique(self.objects.labels).tolist()
        }

    @property
    def scores(self) -> Floats:
        return self.detections.scores

    @property
    def recall(self) -> Floats:
        return np.cumsum(self.detections.matched) / max(len(self.objects), 1)

    @property
    def precision(self) -> Floats:
        return np.cumsum(self.detections.matched) / np.arange(1, len(self.detections) + 1)

    @property
    def false_alarms_per_image(self) -> Floats:
        return np.cumsum(~self.detections.matched) / self.images

    @property
    def average_precision(self) -> float:
        """As COCO defines it: the mean of the interpolated precision at 101 levels of recall."""
        return self.mean_precision(_COCO_LEVELS)

    def mean_precision(self, levels: int | None) -> float:
        """The same at any number of levels: 11 for VOC 2007, ``None`` for the exact area."""
        means = []
        for one in self.classes.values():
            best = np.append(np.maximum.accumulate(one.precision[::-1])[::-1], 0)
            count = len(one.objects)
            steps = np.linspace(0, 1, levels) if levels else np.arange(1, count + 1) / count
            means.append(best[np.searchsorted(one.recall, steps)].mean())
        return float(np.mean(means))

    @property
    def equal_error_rate(self) -> float:
        """The share of objects missed when there are as many detections as objects."""
        return 1 - int(self.detections.matched[: len(self.objects)].sum()) / len(self.objects)

    def recall_at(self, false_alarms_per_image: float) -> float:
        """The best recall of any threshold that gives no more false alarms."""
        cuts = np.append(np.diff(self.scores) != 0, True)[: len(self.scores)]
        allowed = cuts & (self.false_alarms_per_image <= false_alarms_per_image)
        return float(self.recall[allowed].max(initial=0))

    def above_threshold(self, marks: Marks) -> NDArray[np.bool_]:
        """Which of ``detections`` or ``objects`` count at the detector's own threshold."""
        least = [self.thresholds.get(label, -np.inf) for label in marks.labels.tolist()]
        return marks.scores > np.array(least)

    def summary(self) -> dict[str, float]:
        """The main figures. The last three are at the detector's own threshold."""
        kept = self.detections.matched[self.above_threshold(self.detections)]
        hits = int(kept.sum())
        return {
            "images": self.images,
            "objects": len(self.objects),
            "average_precision": round(self.average_precision, 4),
            "equal_error_rate": round(self.equal_error_rate, 4),
            "recall": round(hits / len(self.objects), 4),
            "precision": round(hits / max(len(kept), 1), 4),
            "false_alarms_per_image": round((len(kept) - hits) / self.images, 4),
        }

    def __repr__(self) -> str:
        return f"<Evaluation {', '.join(f'{k}={v}' for k, v in self.summary().items())}>"
