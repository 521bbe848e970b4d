"""``train_localizer``: labelled images in, localizer out."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from waldvision.boxes import sides
from waldvision.data.arrays import as_whole
from waldvision.data.dataset import Dataset, LabelChoice, Sample
from waldvision.data.files import StrPath, check_writable
from waldvision.data.images import zoomed
from waldvision.data.reading import as_dataset, read_backgrounds
from waldvision.detect.detections import Detections
from waldvision.detect.evaluation import score_detections
from waldvision.detect.holdout import best_threshold, hold_out, without_test
from waldvision.detect.material import is_crop
from waldvision.detect.report import write_report
from waldvision.localize import material
from waldvision.localize.localizer import Localizer, ObjectClass
from waldvision.localize.objectives import Binary, Encoding, Structured
from waldvision.localize.scenes import Describer, FeatureFunction, Scene
from waldvision.metrics import Evaluation
from waldvision.parallel.progress import progress_bar
from waldvision.parallel.threads import ordered_map
from waldvision.search.qualities import Levels, as_levels
from waldvision.search.vocabulary import VisualWords

#: The values of C that are tried, in turn, until two in a row bring no gain.
_CAPS = (0.1, 0.3, 1.0, 3.0, 10.0)
_VOCABULARY_IMAGES = 200


def train_localizer(
    data: Dataset | StrPath | Iterable[Any],
    label: LabelChoice = None,
    *,
    objective: Literal["structured", "binary"] = "structured",
    features: VisualWords | FeatureFunction | None = None,
    words: int = 1024,
    levels: Levels | None = None,
    kernel: Literal["linear", "intersection"] = "linear",
    context: float = 0.5,
    C: float | None = None,
    mirror: bool = True,
    color: bool = True,
    backgrounds: StrPath | Iterable[Any] | None = None,
    seed: int = 0,
    report: StrPath | None = None,
    progress: bool | None = None,
    executor: Executor | None = None,
) -> Localizer:
    """Train an SVM that scores boxes. It suits objects that bend or turn, a few to an image.

    ``C`` and the default threshold are chosen on a held-out fifth of the objects, or a validation
    split, which then joins the training. A test split is not touched.

    Parameters
    ----------
    data, label, backgrounds, report, progress
        As for :func:`waldvision.train_detector`.
    objective : "structured" or "binary"
        Rank all boxes by their overlap with the truth, or classify crops, with hard negatives.
    features : VisualWords or callable
        By default a vocabulary of ``words`` words is learnt, with ``color`` or without. A callable
        takes grey or RGB pixels and returns an (H, W, D) map that covers them evenly. It may be
        called from several threads.
    levels : int or list
        The spatial pyramid, as for :class:`waldvision.search.SpatialPyramid`. 1 is none. The
        default is ``[1, 3]``, or finer grids for bare crops.
    kernel : "linear" or "intersection"
        Compares the words of two crops. The second is solved in the dual, without a pyramid.
    context : float
        The weight of the whole image's features against those of the box. Bare crops have none.
    mirror : bool
        Train on mirrored images too.
    executor : concurrent.futures.Executor
        Run the structured SVM's searches on its workers. The model is the same.
    """
    if objective not in ("structured", "binary") or kernel not in ("linear", "intersection"):
        raise ValueError(
            "objective must be 'structured' or 'binary', and kernel 'linear' or 'intersection', "
            f"not {objective!r} and {kernel!r}"
        )
    if kernel == "intersection" and (
        objective == "binary"
        or levels not in (None, 1)
        or not isinstance(features, VisualWords | None)
    ):
        raise ValueError(
            "the intersection kernel needs the structured objective, visual words and no pyramid"
        )
    if not (0 <= context < np.inf and (C is None or 0 < C < np.inf)):
        raise ValueError(
            f"context must not be negative and C must be positive, not {context} and {C}"
        )
    if executor and objective == "binary":
        raise ValueError("only the structured objective can use an executor")
    if report:
        check_writable(report)
    data = as_dataset(data)
    classes = data.classes(label)
    samples = without_test(data) + ([] if backgrounds is None else read_backgrounds(backgrounds))
    counts = np.array(
        [[len(one.of(members)[0]) for members in classes.values()] for one in samples]
    )
    for name, images in zip(classes, np.count_nonzero(counts, 0), strict=True):
        if images < 2:
            raise ValueError(
                f"{name!r} is in {images} images, and training needs at least 2; label more"
            )
    boxes = np.vstack([one.of(members)[0] for one in samples for members in classes.values()])
    training, held_out = hold_out(samples, counts, seed)
    info: dict[str, Any] = {
        "trained_on": classes,
        "objective": objective,
        "max_objects": int(np.quantile(counts[counts > 0], 0.98)) + 1,
    }
    if one_size := all(is_crop(one) for one, own in zip(samples, counts, strict=True) if own.any()):
        size = np.median(sides(boxes), 0).round().astype(int).tolist()
        training, held_out = (material.mosaics(part, size, seed) for part in (training, held_out))
        info |= {"object_size": size, "max_objects": 16}

    zoom = material.choose_zoom(boxes)
    if features is None:
        some = training[:: len(training) // _VOCABULARY_IMAGES + 1]
        scaled = ordered_map(lambda one: zoomed(one.read(), zoom), some)
        features = VisualWords.learn(
            scaled,
            as_whole(words, "words", 2, 2**16),
            bins=(3, 5) if one_size else (4, 8),
            color=color,
            seed=seed,
        )
    span = (
        material.choose_span(boxes, samples, features.step / zoom)
        if isinstance(features, VisualWords) and not one_size
        else 1
    )
    describer = Describer(features, zoom, span)
    with progress_bar(
        progress, total=len(training + held_out), desc="describing", unit="image"
    ) as bar:
        parts = [_describe(part, describer, mirror, bar.update) for part in (training, held_out)]
    if len(depths := {scene.depth for part in parts for scene, _ in part}) > 1:
        raise ValueError(f"features must give one depth D for all images, not {sorted(depths)}")
    judge = _Judge(describer, one_size, info, parts[1])

    validated, final, caps, tried = [], [], {}, (C,) if C else _CAPS
    with progress_bar(
        progress, total=len(classes) * (len(tried) + 1), desc="training", unit="model"
    ) as bar:
        for name, members in classes.items():
            examples, held = ([material.example(*view, members) for view in part] for part in parts)
            shape = material.choose_shape(examples, one_size)
            grids = material.default_levels(shape, one_size) if levels is None else levels
            dual = kernel == "intersection"
            encoding = Encoding(
                examples, as_levels(1 if dual else grids), dual, 0 if one_size else context
            )
            trainer = (
                Structured(encoding, shape, seed, executor)
                if objective == "structured"
                else Binary(encoding, shape, seed)
            )
            trials = (ObjectClass(name, trainer.fit(examples, cap), shape) for cap in tried)
            index, best = judge.best_of(trials, bar.update)
            caps[name] = tried[index]
            validated.append(best)
            final.append(replace(best, scorer=trainer.fit(examples + held, caps[name])))
            bar.update()
    evaluation = replace(judge, views=judge.views[: len(held_out)])(validated)
    summaries = {name: own.summary() for name, own in evaluation.classes.items()}
    info |= {"C": caps, "held_out": summaries}
    localizer = Localizer(describer, final, one_size=one_size, info=info)
    if report:
        write_report(report, localizer, evaluation, held_out, title="Held-out images")
    return localizer


def _describe(
    samples: Sequence[Sample], describer: Describer, mirror: bool, tick: Callable[[], object]
) -> list[tuple[Scene, Sample]]:
    """Each image's scene and labels, and after them those of the mirrored images."""

    def scenes(sample: Sample) -> list[Scene]:
        pixels = sample.read()
        return [describer(pixels[:, ::step].copy()) for step in (1, -1)[: 1 + mirror]]

    plain, mirrored = [], []
    for sample, own in zip(samples, ordered_map(scenes, samples), strict=True):
        plain.append((own[0], sample))
        mirrored += [(scene, material.mirrored(sample)) for scene in own[1:]]
        tick()
    return plain + mirrored


@dataclass(frozen=True)
class _Judge:
    """Measures classes on held-out scenes."""

    describer: Describer
    one_size: bool
    info: Mapping[str, Any]
    views: Sequence[tuple[Scene, Sample]]

    def __call__(self, classes: Sequence[ObjectClass]) -> Evaluation:
        model = Localizer(self.describer, classes, one_size=self.one_size, info=self.info)

        def find(view: tuple[Scene, Sample]) -> Detections:
            return model.detect_in([view[0]], view[1].size, self.info["max_objects"], -np.inf)

        return score_detections(
            ordered_map(find, self.views),
            [sample for _, sample in self.views],
            {own.label: self.info["trained_on"][own.label] for own in classes},
            {own.label: own.threshold for own in classes},
        )

    def best_of(
        self, trials: Iterable[ObjectClass], tick: Callable[[], object]
    ) -> tuple[int, ObjectClass]:
        """The best one's number, and itself with a threshold. Two without a gain end the trials."""
        precisions, judged = [], []
        for own in trials:
            result = self([own])
            precisions.append(result.average_precision)
            judged.append(replace(own, threshold=best_threshold(result, 0)))
            tick()
            if (best := int(np.argmax(precisions))) < len(judged) - 2:
                break
        return best, judged[best]
