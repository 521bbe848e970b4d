"""Loads a model that finds objects, whatever its kind."""

from waldvision import _core
from waldvision.data.archive import read_checked
from waldvision.data.files import StrPath
from waldvision.detect.detector import Detector
from waldvision.detect.finder import Finder
from waldvision.opencv.cascade import CascadeClassifier, is_cascade


def load_model(source: StrPath | bytes) -> Finder:
    """A :class:`Detector`, :class:`Localizer` or OpenCV cascade, from a file or its contents."""
    return read_checked(source, _from_bytes, _core.MAX_FILE_BYTES)


def _from_bytes(data: bytes) -> Finder:
    if is_cascade(data):
        return CascadeClassifier(data)
    if _core.unpack(data)[0] == "localizer":
        from waldvision.localize.localizer import Localizer

        return Localizer.load(data)
    return Detector.load(data)
