"""OpenCV's robust estimators. Whatever the ``method``, WaldSAC does the work."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from waldvision.data.arrays import Floats, as_points
from waldvision.geometry.fit import (
    Fit,
    find_affine,
    find_essential,
    find_fundamental,
    find_homography,
)

FM_7POINT, FM_8POINT, RHO = 1, 2, 16
LMEDS = FM_LMEDS = 4
RANSAC = FM_RANSAC = 8
USAC_DEFAULT, USAC_PARALLEL, USAC_FM_8PTS, USAC_FAST, USAC_ACCURATE, USAC_PROSAC, USAC_MAGSAC = (
    range(32, 39)
)

_WITHOUT_OUTLIERS = (0, FM_7POINT, FM_8POINT)
_METHODS = {*_WITHOUT_OUTLIERS, LMEDS, RANSAC, RHO, *range(USAC_DEFAULT, USAC_MAGSAC + 1)}
#: Methods that expect no outliers get this share of the points' extent as their threshold.
_LENIENT = 0.05

#: The matrix or ``None``, and an (N, 1) mask of 0 and 1.
Result: TypeAlias = tuple[Floats | None, NDArray[np.uint8]]


def _options(
    points: ArrayLike, method: int, threshold: float, confidence: float, iterations: int
) -> dict[str, Any]:
    if method not in _METHODS:
        raise ValueError(f"method must be one of OpenCV's, such as RANSAC, not {method!r}")
    options = {
        "threshold": threshold,
        "confidence": confidence,
        "max_iterations": max(iterations, 1),
    }
    if method in (RHO, USAC_PROSAC):
        return options | {"distances": np.arange(len(as_points(points, "x2")))}
    if method in _WITHOUT_OUTLIERS and len(array := as_points(points, "x2")):
        extent = float(np.ptp(array, axis=0).max())
        return options | {"threshold": _LENIENT * extent if 0 < extent < np.inf else threshold}
    return options


def _result(fit: Fit, rows: int = 3) -> Result:
    return None if fit.matrix is None else fit.matrix[:rows], fit.inliers.view(np.uint8)[:, None]


def findHomography(
    srcPoints: ArrayLike,
    dstPoints: ArrayLike,
    method: int = 0,
    ransacReprojThreshold: float = 3.0,
    mask: object = None,
    maxIters: int = 2000,
    confidence: float = 0.995,
) -> Result:
    threshold = ransacReprojThreshold if ransacReprojThreshold > 0 else 3.0
    return _result(
        find_homography(
            srcPoints, dstPoints, **_options(dstPoints, method, threshold, confidence, maxIters)
        )
    )


def findFundamentalMat(
    points1: ArrayLike,
    points2: ArrayLike,
    method: int = FM_RANSAC,
    ransacReprojThreshold: float = 3.0,
    confidence: float = 0.99,
    maxIters: int | None = 1000,
    mask: object = None,
) -> Result:
    threshold = ransacReprojThreshold if ransacReprojThreshold > 0 else 3.0
    return _result(
        find_fundamental(
            points1, points2, **_options(points2, method, threshold, confidence, maxIters or 1000)
        )
    )


def findEssentialMat(points1: ArrayLike, points2: ArrayLike, *args: Any, **options: Any) -> Result:
    """After the points comes ``cameraMatrix``, or ``focal, pp``, or ``cameraMatrix1, distCoeffs1,
    cameraMatrix2, distCoeffs2``; and then ``method, prob, threshold, maxIters``.
    """
    if "cameraMatrix2" in options or (len(args) > 2 and np.ndim(args[2]) == 2):
        return _two_cameras(points1, points2, *args, **options)
    if "cameraMatrix" in options or (args and np.ndim(args[0]) == 2):
        return _one_camera(points1, points2, *args, **options)
    return _focal_length(points1, points2, *args, **options)


def _focal_length(
    points1: ArrayLike,
    points2: ArrayLike,
    focal: float = 1.0,
    pp: tuple[float, float] = (0, 0),
    *args: Any,
    **options: Any,
) -> Result:
    camera = np.array([[focal, 0, pp[0]], [0, focal, pp[1]], [0, 0, 1]])
    return _one_camera(points1, points2, camera, *args, **options)


def _one_camera(
    points1: ArrayLike, points2: ArrayLike, cameraMatrix: ArrayLike, *args: Any, **options: Any
) -> Result:
    return _two_cameras(points1, points2, cameraMatrix, None, cameraMatrix, None, *args, **options)


def _two_cameras(
    points1: ArrayLike,
    points2: ArrayLike,
    cameraMatrix1: ArrayLike,
    distCoeffs1: Any,
    cameraMatrix2: ArrayLike,
    distCoeffs2: Any,
    method: int = RANSAC,
    prob: float = 0.999,
    threshold: float = 1.0,
    maxIters: int | None = 1000,
    mask: object = None,
) -> Result:
    if np.any(distCoeffs1) or np.any(distCoeffs2):
        raise ValueError("distCoeffs must be None or zero; undistort the points first")
    options = _options(points2, method, threshold, prob, maxIters or 1000)
    return _result(find_essential(points1, points2, cameraMatrix1, cameraMatrix2, **options))


def estimateAffine2D(
    from_: ArrayLike,
    to: ArrayLike,
    inliers: object = None,
    method: int = RANSAC,
    ransacReprojThreshold: float = 3.0,
    maxIters: int = 2000,
    confidence: float = 0.99,
    refineIters: int = 10,
) -> Result:
    options = _options(to, method, ransacReprojThreshold, confidence, maxIters)
    return _result(find_affine(from_, to, **options), rows=2)


def estimateAffinePartial2D(
    from_: ArrayLike,
    to: ArrayLike,
    inliers: object = None,
    method: int = RANSAC,
    ransacReprojThreshold: float = 3.0,
    maxIters: int = 2000,
    confidence: float = 0.99,
    refineIters: int = 10,
) -> Result:
    options = _options(to, method, ransacReprojThreshold, confidence, maxIters)
    return _result(find_affine(from_, to, similarity=True, **options), rows=2)
