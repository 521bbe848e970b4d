"""Efficient Subwindow Search: the provably best box in an image, a video or a collection."""

from waldvision.search.boxes import (
    best_box,
    best_box_batch,
    best_boxes,
    score_boxes,
    sliding_window,
)
from waldvision.search.options import SearchResult, SearchWarning
from waldvision.search.qualities import (
    BoxSet,
    ChiSquare,
    HistogramIntersection,
    PointSum,
    Quality,
    SpatialPyramid,
    VideoSum,
)
from waldvision.search.retrieval import ImageIndex, Retrieval
from waldvision.search.shape import ShapeModel
from waldvision.search.vocabulary import VisualWords, Vocabulary, dense_descriptors
from waldvision.search.words import Words

__all__ = [
    "BoxSet",
    "ChiSquare",
    "HistogramIntersection",
    "ImageIndex",
    "PointSum",
    "Quality",
    "Retrieval",
    "SearchResult",
    "SearchWarning",
    "ShapeModel",
    "SpatialPyramid",
    "VideoSum",
    "VisualWords",
    "Vocabulary",
    "Words",
    "best_box",
    "best_box_batch",
    "best_boxes",
    "dense_descriptors",
    "score_boxes",
    "sliding_window",
]
