"""Homographies, affine maps, fundamental and essential matrices from matches, by WaldSAC."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from waldvision import _core
from waldvision.data.arrays import Floats, as_numbers, as_points, as_real, snapshots

Status: TypeAlias = Literal[
    "found", "planar", "limit_reached", "too_few_points", "degenerate", "no_consensus"
]
ModelName: TypeAlias = Literal["similarity", "affine", "homography", "fundamental", "essential"]
Verification: TypeAlias = Literal["wald", "plain"] | int

THRESHOLDS = {
    "similarity": 3.0,
    "affine": 3.0,
    "homography": 3.0,
    "fundamental": 1.0,
    "essential": 1.0,
}


@dataclass(frozen=True, eq=False)
class Fit:
    """A model, how far it can be trusted, and the work that it took.

    Attributes
    ----------
    matrix : (3, 3) array or None
    inliers : (N,) bool array
        Exactly the matches within the threshold of ``matrix``.
    status : str
        With a matrix: ``found``; ``planar``, if one plane or a pure rotation explains the inliers,
        so that other matrices fit as well; ``limit_reached``, if samples or time ran out first.
        Without one: ``too_few_points``; ``degenerate``, for repeated or collinear points;
        ``no_consensus``, if the support is no better than chance.
    confidence : float
        The probability that a model with as many inliers would have been found.
    samples, models, point_checks : int
        What the main search drew, solved and verified.
    homography : (3, 3) array or None
        If ``planar``, the homography that explains the inliers.
    R, t : (3, 3) and (3,) arrays or None
        With an essential matrix: ``X2 = R @ X1 + t``, where ``t`` has unit length.
    """

    matrix: Floats | None
    inliers: NDArray[np.bool_]
    status: Status
    confidence: float
    samples: int
    models: int
    point_checks: int
    homography: Floats | None
    R: Floats | None
    t: Floats | None


def find_homography(
    x1: ArrayLike,
    x2: ArrayLike,
    *,
    threshold: float = 3.0,
    confidence: float = 0.999,
    max_iterations: int = 100_000,
    distances: ArrayLike | None = None,
    seed: int = 0,
    time_limit: float | None = None,
    verification: Verification = "wald",
) -> Fit:
    """Find the homography with ``x2 ~ H @ x1`` among matches of which many may be wrong.

    Parameters
    ----------
    x1, x2 : (N, 2) or (N, 1, 2) array_like
        Matched points, as (x, y).
    threshold : float
        An inlier's mapped point is nearer than this to its match, in pixels of the second image.
    confidence : float
        Stop once a better model would have been found with this probability.
    max_iterations : int
        The most samples to draw.
    distances : (N,) array_like
        Ranks the matches, lower is better: descriptor distances or their ratios. The best are
        then tried first (PROSAC).
    time_limit : float
        Seconds after which the best model so far is refined and returned.
    verification : "wald", "plain" or int
        Wald's test, a check of every point, or the d of the T(d,d) pre-test.

    Examples
    --------
    >>> square = np.array([[0, 0], [9, 0], [9, 9], [0, 9]])
    >>> fit = find_homography(square, 2 * square + 1)
    >>> fit.status, fit.matrix[0].round(4) + 0
    ('found', array([2., 0., 1.]))
    """
    settings = threshold, confidence, max_iterations, seed, time_limit, verification
    return _fit("homography", [_pair(x1, x2, distances)], *settings)[0]


def find_affine(
    x1: ArrayLike,
    x2: ArrayLike,
    *,
    similarity: bool = False,
    threshold: float = 3.0,
    confidence: float = 0.999,
    max_iterations: int = 100_000,
    distances: ArrayLike | None = None,
    seed: int = 0,
    time_limit: float | None = None,
    verification: Verification = "wald",
) -> Fit:
    """Like :func:`find_homography`, for a matrix whose last row is (0, 0, 1).

    ``similarity`` allows only rotation, even scaling and shift.
    """
    settings = threshold, confidence, max_iterations, seed, time_limit, verification
    return _fit("similarity" if similarity else "affine", [_pair(x1, x2, distances)], *settings)[0]


def find_fundamental(
    x1: ArrayLike,
    x2: ArrayLike,
    *,
    threshold: float = 1.0,
    confidence: float = 0.999,
    max_iterations: int = 100_000,
    distances: ArrayLike | None = None,
    seed: int = 0,
    time_limit: float | None = None,
    verification: Verification = "wald",
) -> Fit:
    """Like :func:`find_homography`, for the matrix of rank two with ``x2 @ F @ x1 = 0``.

    ``threshold`` is on Sampson's distance, in pixels.
    """
    settings = threshold, confidence, max_iterations, seed, time_limit, verification
    return _fit("fundamental", [_pair(x1, x2, distances)], *settings)[0]


def find_essential(
    x1: ArrayLike,
    x2: ArrayLike,
    K1: ArrayLike,
    K2: ArrayLike | None = None,
    *,
    threshold: float = 1.0,
    confidence: float = 0.999,
    max_iterations: int = 100_000,
    distances: ArrayLike | None = None,
    seed: int = 0,
    time_limit: float | None = None,
    verification: Verification = "wald",
) -> Fit:
    """Like :func:`find_fundamental`, for cameras with the 3x3 matrices ``K1`` and ``K2``.

    Points and threshold are in pixels, without lens distortion. ``K2`` is ``K1`` by default. The
    result has ``R`` and ``t``, with the scene in front of both cameras, and ``matrix = [t]x R``.
    """
    settings = threshold, confidence, max_iterations, seed, time_limit, verification
    return _fit("essential", [_pair(x1, x2, distances, [K1, K1 if K2 is None else K2])], *settings)[
        0
    ]


def find_batch(
    model: ModelName,
    pairs: Iterable[Sequence[ArrayLike]],
    *,
    threshold: float | None = None,
    confidence: float = 0.999,
    max_iterations: int = 100_000,
    distances: Iterable[ArrayLike | None] | None = None,
    seed: int = 0,
    time_limit: float | None = None,
    verification: Verification = "wald",
) -> list[Fit]:
    """Fit one kind of model to many pairs of images in parallel, as single calls would.

    Each pair is ``(x1, x2)``, or ``(x1, x2, K1, K2)`` for an essential matrix. ``distances`` has an
    entry for each pair, and the limits apply to each.
    """
    if model not in THRESHOLDS:
        raise ValueError(f"model must be one of {', '.join(THRESHOLDS)}, not {model!r}")
    pairs = list(snapshots(pairs))
    ranks = [None] * len(pairs) if distances is None else list(snapshots(distances))
    if len(ranks) != len(pairs):
        raise ValueError(f"distances has {len(ranks)} entries for {len(pairs)} pairs")
    form, checked = ("x1", "x2", "K1", "K2")[: 4 if model == "essential" else 2], []
    for index, (pair, rank) in enumerate(zip(pairs, ranks, strict=True)):
        try:
            if len(pair) != len(form):
                raise ValueError(f"must be ({', '.join(form)}), but has {len(pair)} entries")
            checked.append(_pair(pair[0], pair[1], rank, pair[2:]))
        except (TypeError, ValueError) as error:
            raise type(error)(f"pair {index}: {error}") from None
    threshold = THRESHOLDS[model] if threshold is None else threshold
    return _fit(
        model, checked, threshold, confidence, max_iterations, seed, time_limit, verification
    )


def _pair(
    x1: ArrayLike, x2: ArrayLike, distances: ArrayLike | None, cameras: Sequence[ArrayLike] = ()
) -> tuple[Floats, Floats, Floats | None, Any]:
    x1, x2 = as_real(x1, "x1"), as_real(x2, "x2")
    if (count := max(x1.size, x2.size) // 2) > _core.MAX_POINTS:
        raise ValueError(f"at most {_core.MAX_POINTS} matches can be used, not {count}")
    ranks = None if distances is None else as_numbers(distances, "distances")
    if ranks is not None and ranks.ndim != 1:
        if ranks.shape[1:] != (1,):
            raise ValueError(f"distances must have shape (N,), not {ranks.shape}")
        ranks = ranks.ravel()
    matrices = []
    for name, camera in zip(("K1", "K2"), cameras, strict=False):
        if (matrix := as_numbers(camera, name)).shape != (3, 3):
            raise ValueError(f"{name} must have shape (3, 3), not {matrix.shape}")
        matrices.append(matrix.tolist())
    return as_points(x1, "x1"), as_points(x2, "x2"), ranks, matrices or None


def _fit(
    model: str,
    pairs: list[tuple[Floats, Floats, Floats | None, Any]],
    threshold: float,
    confidence: float,
    max_iterations: int,
    seed: int,
    time_limit: float | None,
    verification: Verification,
) -> list[Fit]:
    if not 1 <= max_iterations < 2**63:
        raise ValueError(f"max_iterations must be from 1 to 2**63, not {max_iterations}")
    if not 0 <= seed < 2**64:
        raise ValueError(f"seed must be a whole number from 0 to 2**64, not {seed}")
    if verification in ("wald", "plain"):
        pre_test = None if verification == "wald" else 0
    elif isinstance(verification, Integral) and 1 <= verification <= 16:
        pre_test = int(verification)
    else:
        raise ValueError(
            f"verification must be 'wald', 'plain' or from 1 to 16, not {verification!r}"
        )
    settings = threshold, confidence, int(max_iterations), seed, time_limit, pre_test
    return [Fit(*fields) for fields in _core.fit_pairs(model, pairs, *settings)]
