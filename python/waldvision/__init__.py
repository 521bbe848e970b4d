"""Computer vision under a time budget: spend computation only where the answer is in doubt."""

from waldvision import plot
from waldvision._core import VERSION as __version__
from waldvision.data.dataset import Dataset, Sample
from waldvision.data.images import read_image
from waldvision.data.reading import DatasetWarning, read_dataset
from waldvision.detect.detections import Detections
from waldvision.detect.detector import Detector
from waldvision.detect.evaluation import evaluate
from waldvision.detect.export import write_detections
from waldvision.detect.report import write_report
from waldvision.detect.train import TrainingWarning, train_detector
from waldvision.metrics import Evaluation
from waldvision.runtime import num_threads, set_num_threads, simd_level

__all__ = [
    "Dataset",
    "DatasetWarning",
    "Detections",
    "Detector",
    "Evaluation",
    "Sample",
    "TrainingWarning",
    "__version__",
    "evaluate",
    "num_threads",
    "plot",
    "read_dataset",
    "read_image",
    "set_num_threads",
    "simd_level",
    "train_detector",
    "write_detections",
    "write_report",
]
