"""A checkpoint is an ordinary model whose record says what it was being trained from."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from waldvision.data.dataset import Sample
from waldvision.detect.detector import Detector
from waldvision.detect.planning import Wishes


def fingerprint(
    samples: Sequence[Sample], classes: Mapping[str, Sequence[str]], wishes: Wishes
) -> dict[str, Any]:
    digest = hashlib.sha256()
    for sample in samples:
        arrays = sample.boxes, sample.labels, sample.ignored
        name = sample.path and sample.path.name
        digest.update(
            ascii([name, sample.size, sample.split, *(a.tolist() for a in arrays)]).encode()
        )
    settings = {**asdict(wishes), "label": list(classes.items()), "data": digest.hexdigest()[:16]}
    plain: dict[str, Any] = json.loads(json.dumps(settings, default=lambda value: value.item()))
    return plain


def load_checkpoint(path: Path, settings: Mapping[str, Any]) -> Detector:
    if not path.exists():
        raise FileNotFoundError(f"{path}: there is no checkpoint to resume; start without resume")
    detector = Detector.load(path)
    saved = detector.facts["info"].get("settings", {})
    for name, value in settings.items():
        if saved.get(name) != value:
            change = f"{name}={saved.get(name)!r}, not {value!r}"
            raise ValueError(
                f"{path} was trained with {'other data' if name == 'data' else change}; "
                "give the same again, or start afresh without resume"
            )
    return detector
