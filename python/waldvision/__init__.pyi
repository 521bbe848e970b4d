from . import estimators, keypoints, matching, opencv, plot, search, segment, structured
from .data.dataset import Dataset, Sample
from .data.images import read_image
from .data.reading import DatasetWarning, read_dataset
from .detect.detections import Detections
from .detect.detector import Detector
from .detect.evaluation import evaluate
from .detect.export import write_detections
from .detect.finder import Finder
from .detect.report import write_report
from .detect.train import TrainingWarning, train_detector
from .emulation.emulate import emulate
from .geometry.fit import (
    Fit,
    find_affine,
    find_batch,
    find_essential,
    find_fundamental,
    find_homography,
)
from .integral import IntegralImage
from .loading import load_model
from .localize.localizer import Localizer
from .localize.train import train_localizer
from .matching.images import match_images
from .matching.verifier import verify_matches
from .metrics import Evaluation
from .proposals import selective_search
from .runtime import num_threads, set_num_threads, simd_level
from .search.boxes import best_box, best_boxes
from .segment.connected import segment_connected
from .sprt import SPRT
from .tracking import Tracked, Tracker, track

__version__: str

__all__ = [
    "SPRT",
    "Dataset",
    "DatasetWarning",
    "Detections",
    "Detector",
    "Evaluation",
    "Finder",
    "Fit",
    "IntegralImage",
    "Localizer",
    "Sample",
    "Tracked",
    "Tracker",
    "TrainingWarning",
    "best_box",
    "best_boxes",
    "emulate",
    "estimators",
    "evaluate",
    "find_affine",
    "find_batch",
    "find_essential",
    "find_fundamental",
    "find_homography",
    "keypoints",
    "load_model",
    "match_images",
    "matching",
    "num_threads",
    "opencv",
    "plot",
    "read_dataset",
    "read_image",
    "search",
    "segment",
    "segment_connected",
    "selective_search",
    "set_num_threads",
    "simd_level",
    "structured",
    "track",
    "train_detector",
    "train_localizer",
    "verify_matches",
    "write_detections",
    "write_report",
]
