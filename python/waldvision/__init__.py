"""Computer vision under a time budget: spend computation only where the answer is in doubt."""

from waldvision import plot
from waldvision._core import VERSION as __version__
from waldvision.data.images import read_image
from waldvision.detect.detections import Detections
from waldvision.detect.detector import Detector
from waldvision.runtime import num_threads, set_num_threads, simd_level

__all__ = [
    "Detections",
    "Detector",
    "__version__",
    "num_threads",
    "plot",
    "read_image",
    "set_num_threads",
    "simd_level",
]
