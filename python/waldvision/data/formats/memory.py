"""Images and boxes that are already in memory."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from waldvision.data.dataset import UNNAMED
from waldvision.data.formats.builder import Box, Builder
from waldvision.data.images import read_image


def read_memory(items: Iterable[Any], builder: Builder, bgr: bool) -> None:
    for index, item in enumerate(items):
        where = f"item {index}"
        if not isinstance(item, tuple | list) or len(item) not in (2, 3):
            raise TypeError(f"{where} must be (image, boxes) or (image, boxes, labels)")
        image, edges, labels = (*item, UNNAMED)[:3]
        try:
            edges = np.array(edges, np.float64, ndmin=2)
        except (TypeError, ValueError):
            edges = np.full((1, 1), np.nan)
        if edges.size and (edges.shape[1:] != (4,) or not np.isfinite(edges).all()):
            raise ValueError(f"{where}: boxes must be finite rows of left, top, right, bottom")
        rows = edges.reshape(-1, 4).tolist()
        labels = [labels] * len(rows) if isinstance(labels, str) else list(labels)
        if len(labels) != len(rows):
            raise ValueError(f"{where} has {len(rows)} boxes but {len(labels)} labels")
        boxes = [Box(row, where, str(label)) for row, label in zip(rows, labels, strict=True)]
        if isinstance(image, str | os.PathLike):
            builder.add(Path(image), boxes)
        else:
            builder.add(None, boxes, pixels=read_image(image, bgr=bgr))
