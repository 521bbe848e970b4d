"""Scale-invariant regions: two exact detectors, and measures of how regions agree."""

from waldvision.keypoints.detectors import Keypoints, hessian_laplace, kadir_brady
from waldvision.keypoints.overlap import Repeatability, agreement, repeatability

__all__ = [
    "Keypoints",
    "Repeatability",
    "agreement",
    "hessian_laplace",
    "kadir_brady",
    "repeatability",
]
