"""Figure and ground: superpixels, graph cuts, connected labellings and a learnt CRF."""

from waldvision.segment.connected import segment_connected
from waldvision.segment.crf import Segmentation, Segmenter, train_segmenter
from waldvision.segment.energy import Labelling, graph_cut
from waldvision.segment.superpixels import adjacency, felzenszwalb

__all__ = [
    "Labelling",
    "Segmentation",
    "Segmenter",
    "adjacency",
    "felzenszwalb",
    "graph_cut",
    "segment_connected",
    "train_segmenter",
]
