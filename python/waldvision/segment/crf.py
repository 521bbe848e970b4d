"""A binary conditional random field on superpixels, learnt by the structured SVM."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from waldvision.data.archive import Archived, Contents
from waldvision.data.arrays import Floats, as_finite, as_whole, snapshots
from waldvision.data.images import ImageLike, read_image
from waldvision.parallel.threads import ordered_map
from waldvision.search.vocabulary import VisualWords
from waldvision.segment.connected import segment_connected
from waldvision.segment.energy import Labelling
from waldvision.segment.regions import EDGE_FEATURES, Regions, resampled, working_image
from waldvision.structured.svm import StructuredSVM

_WORDS = 256
#: Times the number of images.
_CAPS = (30.0, 100.0, 300.0, 1000.0, 3000.0)


@dataclass(frozen=True, eq=False)
class Segmentation:
    """The (H, W) ``mask`` of the foreground, and the ``labelling`` of superpixels behind it."""

    mask: NDArray[np.bool_]
    labelling: Labelling


class Segmenter(Archived):
    """Separates an object from its background. :func:`train_segmenter` makes one."""

    _KIND = "segmenter"

    def __init__(self, words: VisualWords, weights: ArrayLike, count: int) -> None:
        self._words, self._count = words, as_whole(count, "count", 2, 10_000)
        size = (
            EDGE_FEATURES
            + Regions.of(np.zeros((1, 1), np.uint8), words, 2, [[0]]).node_features.shape[1]
        )
        self._weights = as_finite(weights, "weights", str(size))

    def segment(
        self,
        image: ImageLike,
        *,
        method: Literal["connected", "plain", "largest"] = "connected",
        superpixels: ArrayLike | None = None,
        time_limit: float | None = 10.0,
        bgr: bool = False,
    ) -> Segmentation:
        """Find the object's pixels.

        ``"connected"`` gives the best mask of adjacent superpixels, ``"plain"`` the best of all,
        and ``"largest"`` the largest part of that. ``superpixels`` is an (H, W) array of your own.
        """
        if method not in ("connected", "plain", "largest"):
            raise ValueError(f"method must be 'connected', 'plain' or 'largest', not {method!r}")
        pixels = read_image(image, bgr=bgr)
        regions = Regions.of(pixels, self._words, self._count, superpixels)
        energy = regions.energy(self._weights)
        if method == "connected":
            best = segment_connected(
                energy.costs, energy.edges, energy.weights, time_limit=time_limit
            )
        else:
            plain = kept = energy.minimum()
            if method == "largest":
                groups = energy.components(plain)
                kept = plain & (groups == np.bincount(groups, regions.areas * plain).argmax())
            best = Labelling(kept, energy(kept), energy(kept) - energy(plain))
        return Segmentation(resampled(best.foreground[regions.labels], pixels.shape), best)

    def _contents(self) -> Contents:
        words, arrays = self._words._contents()
        return {"words": words, "count": self._count}, {**arrays, "weights": self._weights}

    @classmethod
    def _restore(cls, header: dict[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        return cls(
            VisualWords._restore(header["words"], arrays), arrays["weights"], header["count"]
        )


class _Mask(NamedTuple):
    foreground: NDArray[np.bool_]
    #: For a truth: what getting each node wrong costs.
    stakes: Floats | float = 0.0


class _MaskProblem:
    """The loss is the share of the image's pixels that the best labelling would have got right."""

    nonnegative = range(EDGE_FEATURES)

    def joint_feature(self, regions: Regions, mask: _Mask) -> Floats:
        return regions.joint_feature(mask.foreground)

    def loss(self, truth: _Mask, mask: _Mask) -> float:
        return float(np.sum(truth.stakes * (truth.foreground != mask.foreground)))

    def argmax(self, weights: Floats, regions: Regions, truth: _Mask | None) -> _Mask:
        extra = 0.0 if truth is None else np.where(truth.foreground, 1, -1) * truth.stakes
        return _Mask(regions.energy(weights, extra).minimum())


def train_segmenter(
    images: Iterable[ImageLike],
    masks: Iterable[ImageLike],
    *,
    superpixels: int | Iterable[ArrayLike] = 300,
    C: float | None = None,
    seed: int = 0,
    progress: bool | None = None,
    executor: Executor | None = None,
) -> Segmenter:
    """Learn from images and their masks, in which values from half the maximum up are the object.

    ``superpixels`` is about how many to make, or an (H, W) array of your own for each image. ``C``
    is by default chosen on a quarter of the images. An ``executor`` runs the graph cuts.
    """
    images, masks = list(snapshots(images)), list(snapshots(masks))
    count, own = (
        (300, list(superpixels))
        if isinstance(superpixels, Iterable)
        else (as_whole(superpixels, "superpixels", 2, 10_000), [None] * len(images))
    )
    if not 2 <= len(images) == len(masks) == len(own):
        raise ValueError(
            f"training needs at least two images, each with a mask, not {len(images)} and "
            f"{len(masks)}"
        )
    words = VisualWords.learn(
        (working_image(read_image(image)) for image in images[:: len(images) // 500 + 1]),
        _WORDS,
        bins=(3, 6, 12),
        color=True,
        seed=seed,
    )

    def example(index: int) -> tuple[Regions, _Mask]:
        pixels, mask = read_image(images[index]), np.atleast_3d(read_image(masks[index])).max(2)
        if mask.shape != pixels.shape[:2]:
            raise ValueError(
                f"mask {index} has shape {mask.shape}, and its image {pixels.shape[:2]}"
            )
        regions = Regions.of(pixels, words, count, own[index])
        inside = resampled(mask > mask.max() / 2, regions.labels.shape)
        shares = np.bincount(regions.labels.ravel(), inside.ravel()) / inside.size / regions.areas
        return regions, _Mask(shares > 0.5, regions.areas * abs(2 * shares - 1))

    xs, ys = zip(
        *ordered_map(example, np.random.default_rng(seed).permutation(len(images)).tolist()),
        strict=True,
    )
    if not any(y.foreground.any() for y in ys):
        raise ValueError("no mask covers most of any superpixel; are the masks empty?")
    svm = StructuredSVM(
        _MaskProblem(), tol=0.01, warm_start=True, progress=progress, random_state=seed
    )
    if C is None:
        used = len(xs) - max(1, len(xs) // 4)
        scores = {
            cap: svm.set_params(C=cap / used)
            .fit(xs[:used], ys[:used], executor=executor)
            .score(xs[used:], ys[used:])
            for cap in _CAPS
        }
        C = max(scores, key=scores.__getitem__) / used
    return Segmenter(words, svm.set_params(C=C).fit(xs, ys, executor=executor).coef_, count)
