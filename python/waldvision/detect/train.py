"""``train_detector``: labelled images in, detector out."""

import time
import warnings
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from waldvision.data.dataset import Dataset, LabelChoice, Sample
from waldvision.data.files import StrPath, check_writable
from waldvision.data.reading import as_dataset, read_backgrounds
from waldvision.detect.cascade import Cascade, build_model, cascades_of
from waldvision.detect.checkpoint import fingerprint, load_checkpoint
from waldvision.detect.detector import Detector
from waldvision.detect.evaluation import detect_all, score_detections
from waldvision.detect.holdout import best_threshold, without_test
from waldvision.detect.planning import Task, Wishes, plan
from waldvision.detect.report import write_report
from waldvision.detect.training import CascadeTraining
from waldvision.metrics import Evaluation
from waldvision.parallel.progress import progress_bar
from waldvision.parallel.remote import Workers

_CHECKPOINT_SECONDS = 5.0
#: The default threshold and the report rest on at most this many held-out images.
_MOST_JUDGED = 500
_INTERRUPTED = "interrupted"


class TrainingWarning(UserWarning):
    """Training left some boxes out, or did not run to its end."""


def train_detector(
    data: Dataset | StrPath | Iterable[Any],
    label: LabelChoice = None,
    *,
    backgrounds: StrPath | Iterable[Any] | None = None,
    window: tuple[int, int] | None = None,
    min_size: float | None = None,
    max_size: float | None = None,
    mirror: bool | None = None,
    rotate: bool | None = None,
    jitter: float = 1.0,
    color: bool | None = None,
    stages: int | None = None,
    miss_rate: float = 0.1,
    seed: int = 0,
    checkpoint: StrPath | None = None,
    resume: bool = False,
    report: StrPath | None = None,
    progress: bool | None = None,
    executor: Executor | None = None,
) -> Detector:
    """Train a WaldBoost detector. ``None`` leaves a setting to be chosen from the data.

    A fifth of the objects, or a validation split, is held out for the thresholds, and a test split
    is not touched. ``detector.facts["info"]`` records what was chosen and how it did. Ctrl-C
    returns the model so far, with a warning.

    Parameters
    ----------
    data : Dataset, or what ``read_dataset`` takes
        Every object of the wanted classes must have a box, since all else counts as background.
    label : str, list or dict
        A list gives one class each, ``{"box": ["a", "b"]}`` merges, and ``None`` takes all.
    backgrounds : folder, bg.txt, or list of those or of images
        More images without any of the objects.
    window : (width, height)
        The pixels that the model looks at: even, from 8 to 128.
    min_size, max_size : float
        The shorter sides of the smallest and largest objects to find.
    mirror, rotate : bool
        Whether an object is still one when mirrored, and when turned by right angles.
    jitter : float
        Scales the random changes of shape, light and focus; from 0 to 3.
    color : bool
        Use chroma as well as brightness.
    stages : int
        The number of weak classifiers.
    miss_rate : float
        The share of object windows that early rejection may lose by default. Higher is faster.
    checkpoint : path
        Saved every few seconds and on Ctrl-C, as a usable model.
    resume : bool
        Go on from the checkpoint, which must be of the same data and settings.
    report : path
        Write an HTML report on the held-out images.
    progress : bool
        Show progress bars; by default, on a terminal.
    executor : concurrent.futures.Executor
        Mine negatives and scan the held-out images on its workers. The model is the same.
    """
    wishes = Wishes(
        window=window,
        min_size=min_size,
        max_size=max_size,
        mirror=mirror,
        rotate=rotate,
        jitter=jitter,
        color=color,
        stages=stages,
        miss_rate=miss_rate,
        seed=seed,
    )
    workers = Workers(executor)
    for path in filter(None, (checkpoint, report)):
        check_writable(path)
    if resume and checkpoint is None:
        raise ValueError("resume needs the checkpoint to go on from")
    data = as_dataset(data)
    classes = data.classes(label)
    samples = without_test(data) + ([] if backgrounds is None else read_backgrounds(backgrounds))
    settings = fingerprint(samples, classes, wishes)
    earlier = load_checkpoint(Path(checkpoint), settings) if resume and checkpoint else None

    with progress_bar(progress, total=len(samples), desc="reading", unit="image") as bar:
        tasks, held_out = plan(samples, classes, wishes, bar.update)
    run = TrainingRun(
        tasks, {"settings": settings, "trained_on": classes}, checkpoint, progress, workers
    )
    try:
        run.train(earlier, seed)
        judged = held_out[:: len(held_out) // _MOST_JUDGED + 1]
        evaluation = run.judge(judged, classes)
    except KeyboardInterrupt:
        if (detector := run.save()) is None:
            raise
        message = "training was interrupted; the model is usable, but unfinished and not evaluated"
        warnings.warn(message, TrainingWarning, stacklevel=2)
        return detector
    detector = run.detector()
    if report:
        write_report(report, detector, evaluation, judged, title="Held-out images")
    for task in tasks:
        if task.misfits:
            message = (
                f"{task.misfits} boxes of {task.recipe.spec.label!r} were left out, being too "
            )
            message += "small, too large or too oddly shaped for the window"
            warnings.warn(message, TrainingWarning, stacklevel=2)
    return detector


def is_unfinished(detector: Detector) -> bool:
    return "held_out" not in detector.facts["info"]


class TrainingRun:
    """The classes trained so far, and the one under way."""

    def __init__(
        self,
        tasks: Sequence[Task],
        info: dict[str, Any],
        checkpoint: StrPath | None,
        progress: bool | None,
        workers: Workers,
    ) -> None:
        self._workers = workers
        self._tasks, self._checkpoint, self._progress = tasks, checkpoint, progress
        self._info = {**info, "survivors": {}, "training": {}}
        self._cascades: dict[str, Cascade] = {}
        self._current: tuple[Task, CascadeTraining] | None = None

    def train(self, earlier: Detector | None, seed: int) -> None:
        if earlier:
            self._cascades = {one.spec.label: one for one in cascades_of(earlier.to_bytes())}
            self._info |= {key: earlier.facts["info"][key] for key in ("survivors", "training")}
        saved = time.monotonic()
        with self._workers, progress_bar(self._progress, desc="training", unit="step") as bar:
            for index, task in enumerate(self._tasks):
                label = task.recipe.spec.label
                ended = self._info["training"].get(label, {}).get("stopped") not in (
                    None,
                    _INTERRUPTED,
                )
                training = CascadeTraining(
                    task.training,
                    task.held_out,
                    task.recipe,
                    seed=seed,
                    earlier=self._cascades.get(label),
                    ended=ended,
                    workers=self._workers,
                )
                later = sum(
                    other.recipe.steps(other.recipe.stages) for other in self._tasks[index + 1 :]
                )
                self._current, first = (task, training), bar.n
                for _ in training:
                    bar.total = first + training.steps + later
                    bar.update()
                    if self._checkpoint and time.monotonic() > saved + _CHECKPOINT_SECONDS:
                        self.save()
                        saved = time.monotonic()
                if not training.stages:
                    raise ValueError(
                        f"found no background as large as a {label!r}; give a folder of images "
                        "without it as backgrounds (--backgrounds)"
                    )
                self._record()
                self._current = None

    def _record(self) -> None:
        if self._current is None:
            return
        task, training = self._current
        label, before = task.recipe.spec.label, self._cascades.get(task.recipe.spec.label)
        # While a checkpoint is replayed, it is still the better model.
        if len(training.stages) < (len(before.stages[task.recipe.miss_rate]) if before else 1):
            return
        self._cascades[label] = training.cascade()
        self._info["survivors"][label] = training.survivors()
        stopped = self._info["training"].get(label, {}).get("stopped", _INTERRUPTED)
        self._info["training"][label] = {
            "objects": len(task.training.objects.rows),
            "held_out_objects": len(task.held_out.objects.rows),
            "misfits": task.misfits,
            "jitter": asdict(task.recipe.jitter),
            "stopped": (training.stopped or stopped) if stopped == _INTERRUPTED else stopped,
        }

    def save(self) -> Detector | None:
        """The model so far, if there is one, which also becomes the checkpoint."""
        self._record()
        if not self._cascades:
            return None
        detector = self.detector()
        if self._checkpoint:
            detector.save(self._checkpoint)
        return detector

    def detector(self) -> Detector:
        recipe, cascades = self._tasks[0].recipe, list(self._cascades.values())
        rates = set.intersection(*(set(cascade.stages) for cascade in cascades))
        model = build_model(
            [replace(one, stages={rate: one.stages[rate] for rate in rates}) for one in cascades],
            color="chroma" in recipe.search.planes,
            scale_step=recipe.scale_step,
            miss_rate=recipe.miss_rate,
            info=self._info,
        )
        return Detector(model)

    def judge(self, samples: Sequence[Sample], classes: Mapping[str, Sequence[str]]) -> Evaluation:
        """Set each class's default threshold by its results on held-out images."""
        found = detect_all(
            self.detector(), samples, self._progress, self._workers.executor, threshold=-np.inf
        )
        evaluation = score_detections(found, samples, classes, {})
        for label, own in evaluation.classes.items():
            cascade = self._cascades[label]
            spec = replace(cascade.spec, threshold=best_threshold(own, cascade.spec.threshold))
            self._cascades[label] = replace(cascade, spec=spec)
        thresholds = {label: one.spec.threshold for label, one in self._cascades.items()}
        evaluation = replace(evaluation, thresholds=thresholds)
        self._info["held_out"] = {label: own.summary() for label, own in evaluation.classes.items()}
        return evaluation
