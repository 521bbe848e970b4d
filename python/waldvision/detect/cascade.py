"""Assembles what training has learnt into the core's model."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from waldvision import _core
from waldvision.boost.source import Stage

#: Four tests, in the form of the model file.
Fern = bytes


@dataclass(frozen=True, kw_only=True)
class ObjectClass:
    """The geometry and defaults of one class; docs/model-format.md explains each."""

    label: str
    window: tuple[int, int]
    object: tuple[float, float]
    min_size: float
    max_size: float | None = None
    overhang: float = 0.15
    threshold: float = 0.0
    overlap: float = 0.3
    support: float = 0.0


@dataclass(frozen=True)
class Cascade:
    """One class of a detector."""

    spec: ObjectClass
    #: The same ferns with the thresholds of each miss rate.
    stages: Mapping[float, Sequence[Stage[Fern]]]
    box_ferns: Sequence[Fern] = ()
    box_outputs: Sequence[Any] = field(default=())

    def tables(self) -> list[bytes]:
        sets = [stages for _, stages in sorted(self.stages.items())]
        reject = np.array([[stage.reject for stage in stages] for stages in sets], np.float64)
        return [
            b"".join(stage.measurement for stage in sets[0]),
            b"".join(stage.outputs.tobytes() for stage in sets[0]),
            reject.clip(-(2**15), 2**15 - 1).astype("<i2").tobytes(),
            b"".join(self.box_ferns),
            np.array(self.box_outputs, np.int8).tobytes(),
        ]


def build_model(
    cascades: Sequence[Cascade],
    *,
    color: bool,
    scale_step: float,
    miss_rate: float,
    info: Mapping[str, Any] | None = None,
) -> _core.Model:
    header = {
        "color": color,
        "scale_step": scale_step,
        "miss_rates": sorted(cascades[0].stages),
        "miss_rate": miss_rate,
        "classes": [asdict(cascade.spec) for cascade in cascades],
        "info": info or {},
    }
    return _core.Model(json.dumps(header), [cascade.tables() for cascade in cascades])
