"""Runs a detector over a data set and scores it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np

from waldvision.data.dataset import Dataset, LabelChoice, Sample
from waldvision.data.files import StrPath
from waldvision.data.reading import as_dataset
from waldvision.detect.detections import Detections
from waldvision.detect.finder import Finder
from waldvision.metrics import Evaluation, Marks, match_image
from waldvision.parallel.progress import progress_bar
from waldvision.parallel.remote import spread


def evaluate(
    detector: Finder,
    data: Dataset | StrPath | Iterable[Any],
    *,
    label: LabelChoice = None,
    overlap: float = 0.5,
    progress: bool | None = None,
    executor: Executor | None = None,
    **options: Any,
) -> Evaluation:
    """Measure a detector on labelled images that it was not trained on.

    Parameters
    ----------
    data : Dataset, or what ``read_dataset`` takes
    label : str, list or dict
        The classes to score, as for ``train_detector``. By default, those of the detector.
    overlap : float
        The intersection over union from which a detection is correct.
    progress : bool or None
        Show a progress bar; by default, on a terminal.
    executor : concurrent.futures.Executor
        Detect on its workers.
    **options
        For ``detect``. Curves use every surviving box; ``threshold`` only moves the summary.
    """
    if not 0 < overlap <= 1:
        raise ValueError(f"overlap must be above 0 and at most 1, not {overlap}")
    data = as_dataset(data)
    classes = _classes(detector, data, label)
    threshold = options.pop("threshold", None)
    own = {entry["label"]: entry["threshold"] for entry in detector.facts["classes"]}
    thresholds = {name: own[name] if threshold is None else threshold for name in classes}

    found = detect_all(detector, data, progress, executor, threshold=-np.inf, **options)
    return score_detections(found, data, classes, thresholds, overlap)


def detect_all(
    detector: Finder,
    samples: Sequence[Sample],
    progress: bool | None,
    executor: Executor | None,
    **options: Any,
) -> Iterator[Detections]:
    with progress_bar(progress, total=len(samples), desc="evaluating", unit="image") as bar:
        for found in spread(partial(_detect, detector, options), samples, executor):
            bar.update()
            yield found


def _detect(detector: Finder, options: Mapping[str, Any], sample: Sample) -> Detections:
    return detector.detect(sample.read(), **options)


def score_detections(
    found: Iterable[Detections],
    samples: Sequence[Sample],
    classes: Mapping[str, Sequence[str]],
    thresholds: Mapping[str, float],
    overlap: float = 0.5,
) -> Evaluation:
    """``classes`` gives, for each label of the detections, the labels that it has in the data."""
    parts = []
    for index, (detections, sample) in enumerate(zip(found, samples, strict=True)):
        for name, members in classes.items():
            own = detections.labels == name
            parts.append(
                match_image(
                    index,
                    name,
                    detections.boxes[own],
                    detections.scores[own],
                    *sample.of(members),
                    overlap,
                )
            )
    marks, objects = (Marks.joined(column) for column in zip(*parts, strict=True))
    return Evaluation(len(samples), marks, objects, thresholds, overlap)


def _classes(detector: Finder, data: Dataset, label: LabelChoice) -> dict[str, list[str]]:
    """For each of the detector's classes that is to be scored, its names in the data."""
    known, trained_on = data.counts, detector.facts["info"].get("trained_on", {})
    usual = {
        name: [
            member for member in dict.fromkeys([*trained_on.get(name, []), name]) if member in known
        ]
        for name in detector.labels
    }
    if label is None and any(usual.values()):
        # A class without objects here has no recall, but its detections are still false alarms.
        return usual
    names = [label] if isinstance(label, str) else label
    if isinstance(names, Sequence) and names and all(usual.get(name) for name in names):
        return {name: usual[name] for name in names}
    groups = data.classes(label)
    if len(detector.labels) == len(groups) == 1 and (label is not None or len(known) == 1):
        return {detector.labels[0]: next(iter(groups.values()))}
    if unknown := groups.keys() - detector.labels:
        raise ValueError(
            f"the detector finds {list(detector.labels)}, not {min(unknown)!r}; with label, say "
            f"which of {list(known)} to score"
        )
    return groups
