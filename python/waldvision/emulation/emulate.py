"""``emulate``: a slow detector and unlabelled images in, a fast detector out."""

import time
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from waldvision.boxes import areas, overlaps, shared_areas
from waldvision.data.dataset import UNNAMED, Sample
from waldvision.data.files import StrPath
from waldvision.data.reading import read_backgrounds
from waldvision.detect.cascade import build_model, cascades_of
from waldvision.detect.detector import Detector
from waldvision.detect.evaluation import score_detections
from waldvision.detect.holdout import best_threshold
from waldvision.detect.planning import Task, Wishes, plan
from waldvision.detect.train import TrainingRun
from waldvision.emulation.teachers import Question, Teacher
from waldvision.parallel.progress import progress_bar
from waldvision.parallel.remote import Workers

#: One image in this many is held out.
_HELD_OUT = 6
#: Boxes of each image that are compared with each other.
_COMPARED = 300
#: With thousands of boxes an image, refining them costs as much as finding them.
_CROWDED_BOX_FERNS = 32


def emulate(
    teacher: Any,
    images: StrPath | Iterable[Any],
    *,
    label: str = UNNAMED,
    cache: StrPath | None = None,
    count_ratio: float | None = None,
    jitter: float = 0.0,
    scale_step: float = 1.2,
    window: tuple[int, int] | None = None,
    min_size: float | None = None,
    max_size: float | None = None,
    mirror: bool | None = None,
    color: bool | None = None,
    stages: int | None = None,
    miss_rate: float = 0.1,
    seed: int = 0,
    progress: bool | None = None,
    executor: Executor | None = None,
) -> Detector:
    """Train a WaldBoost detector that imitates another (Šochman and Matas, 2007).

    ``detector.facts["info"]["emulation"]`` tells, for held-out images, the share of the teacher's
    boxes that it finds with an overlap of 0.5, the ratio of their counts, and the speed-up.

    Parameters
    ----------
    teacher : callable, detector, or the path of a model or of OpenCV's XML
        A callable gets grey or RGB pixels, one image at a time, and returns (N, 4) boxes or
        something with ``boxes``.
    images : folder, or list of paths or images
        Like those that the emulator will see.
    cache : folder
        Keeps the teacher's answers for the next call.
    count_ratio : float
        Set the default threshold to give this many times the teacher's number of boxes. Otherwise
        it is where F1 is best.
    jitter : float
        Random changes of light and shape. Use 1 if they do not change the teacher's answer, as for
        faces, and leave 0 if they do, as for keypoints.
    scale_step : float
        The default ratio between the sizes that it tries.
    executor : concurrent.futures.Executor
        Ask the teacher and mine negatives on its workers. If those have several threads, the
        teacher must be safe to share between them.
    window, min_size, max_size, mirror, color, stages, miss_rate, seed, progress
        As for :func:`train_detector`.
    """
    wishes = Wishes(
        window=window,
        min_size=min_size,
        max_size=max_size,
        mirror=mirror,
        rotate=None,
        jitter=jitter,
        color=color,
        stages=stages,
        miss_rate=miss_rate,
        seed=seed,
    )
    if count_ratio is not None and not 0 < count_ratio < np.inf:
        raise ValueError(f"count_ratio must be positive, not {count_ratio}")
    if not 1.01 <= scale_step <= 2:
        raise ValueError(f"scale_step must be from 1.01 to 2, not {scale_step}")
    workers, asked = Workers(executor), Teacher(teacher, cache)
    unlabelled = read_backgrounds(images)
    samples, seconds = [], {}
    lots = np.random.default_rng(seed).permutation(len(unlabelled)) % _HELD_OUT
    bar = progress_bar(progress, total=len(unlabelled), desc="asking the teacher", unit="image")
    with workers, bar:
        # Without an executor, the teacher is asked from this thread alone.
        ask = workers.mapper(asked.answer) if executor else partial(map, asked.answer)
        answers = ask(Question(sample, index) for index, sample in enumerate(unlabelled))
        for sample, lot, (boxes, taken) in zip(unlabelled, lots, answers, strict=True):
            split, labels = "train" if lot else "val", np.full(len(boxes), label)
            samples.append(replace(sample, boxes=boxes, labels=labels, split=split))
            seconds[samples[-1]] = taken
            bar.update()
    if (useful := sum(len(sample.boxes) > 0 for sample in samples)) < 2:
        raise ValueError(
            f"the teacher found boxes in {useful} of {len(samples)} images; give images that show "
            "its objects"
        )
    with progress_bar(progress, total=len(samples), desc="reading", unit="image") as bar:
        (task,), held_out = plan(samples, {label: [label]}, wishes, bar.update)
    task = replace(task, recipe=replace(task.recipe, scale_step=scale_step))
    run = TrainingRun(
        [_like_teacher(task, samples, jitter)],
        {"trained_on": {label: [label]}},
        None,
        progress,
        workers,
    )
    run.train(None, seed)
    return _judged(
        run.detector(), held_out, sum(seconds[sample] for sample in held_out), count_ratio
    )


def _like_teacher(task: Task, samples: Sequence[Sample], jitter: float) -> Task:
    """Boxes may crowd as the teacher's do, and backgrounds vary no more than the objects."""
    nearest, inside = [], []
    for boxes in (sample.boxes for sample in samples if len(sample.boxes)):
        some, others = boxes[:: len(boxes) // _COMPARED + 1], boxes
        apart = (some[:, None] != others).any(2)
        nearest += (overlaps(some, others) * apart).max(1).tolist()
        inside += (shared_areas(some, others) / areas(some)[:, None] * apart).max(1).tolist()
    recipe, mining = task.recipe, task.recipe.mining
    overlap = float(np.clip(np.quantile(nearest, 0.85), 0.3, 0.5).round(2))
    spec = replace(
        recipe.spec, overlap=overlap, nested=bool(np.mean(np.array(inside) > 0.7) > 0.05)
    )
    changes: dict[str, Any] = {
        name: min(jitter, 1) * getattr(mining, name)
        for name in ("turned", "stretch", "gamma", "gain")
    }
    search = replace(recipe.search, planes=(*recipe.search.planes, "variance"))
    return replace(
        task,
        recipe=replace(
            recipe,
            spec=spec,
            search=search,
            box_ferns=_CROWDED_BOX_FERNS if spec.nested else recipe.box_ferns,
            mining=replace(mining, overlap=max(mining.overlap, overlap - 0.05), **changes),
        ),
    )


def _judged(
    detector: Detector, samples: Sequence[Sample], teacher_seconds: float, count_ratio: float | None
) -> Detector:
    found, seconds, (label,) = [], 0.0, detector.labels
    for sample in samples:
        pixels, start = sample.read(), time.perf_counter()
        found.append(detector.detect(pixels, threshold=-np.inf))
        seconds += time.perf_counter() - start
    result, facts = score_detections(found, samples, {label: [label]}, {}), detector.facts
    (cascade,), scores = cascades_of(detector.to_bytes()), result.scores
    threshold = best_threshold(result, cascade.spec.threshold)
    if count_ratio and len(scores):
        threshold = round(
            float(scores[min(int(count_ratio * len(result.objects)), len(scores) - 1)]), 3
        )
    summary = replace(result, thresholds={label: threshold}).summary()
    emulation = {
        "images": len(samples),
        "agreement": summary["recall"],
        "count_ratio": round(np.count_nonzero(scores > threshold) / len(result.objects), 3),
        "speed_up": round(teacher_seconds / seconds, 1),
    }
    info = facts["info"] | {"held_out": {label: summary}, "emulation": emulation}
    cascade = replace(cascade, spec=replace(cascade.spec, threshold=threshold))
    return Detector(
        build_model(
            [cascade],
            color=facts["color"],
            scale_step=facts["scale_step"],
            miss_rate=facts["miss_rate"],
            info=info,
        )
    )
