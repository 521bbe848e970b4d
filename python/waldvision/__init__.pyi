from . import opencv, plot, search
from .data.dataset import Dataset, Sample
from .data.images import read_image
from .data.reading import DatasetWarning, read_dataset
from .detect.detections import Detections
from .detect.detector import Detector
from .detect.evaluation import evaluate
from .detect.export import write_detections
from .detect.report import write_report
from .detect.train import TrainingWarning, train_detector
from .geometry.fit import (
    Fit,
    find_affine,
    find_batch,
    find_essential,
    find_fundamental,
    find_homography,
)
from .metrics import Evaluation
from .runtime import num_threads, set_num_threads, simd_level
from .search.boxes import best_box, best_boxes

__version__: str

__all__ = [
    "Dataset",
    "DatasetWarning",
    "Detections",
    "Detector",
    "Evaluation",
    "Fit",
    "Sample",
    "TrainingWarning",
    "best_box",
    "best_boxes",
    "evaluate",
    "find_affine",
    "find_batch",
    "find_essential",
    "find_fundamental",
    "find_homography",
    "num_threads",
    "opencv",
    "plot",
    "read_dataset",
    "read_image",
    "search",
    "set_num_threads",
    "simd_level",
    "train_detector",
    "write_detections",
    "write_report",
]
