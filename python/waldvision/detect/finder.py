"""What evaluation, reports and the command line need of a model."""

from collections.abc import Callable
from typing import Any, Protocol

from waldvision.detect.detections import Detections


class Finder(Protocol):
    @property
    def labels(self) -> tuple[str, ...]: ...

    @property
    def facts(self) -> dict[str, Any]:
        """Has ``classes``, each with a ``label`` and a ``threshold``, and a dict ``info``."""

    @property
    def detect(self) -> Callable[..., Detections]:
        """Takes an image and the keywords that ``Detector.detect`` shares with the command line."""
