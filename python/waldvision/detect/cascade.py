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
_FERN_BYTES = 28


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
    nested: bool = False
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


def cascades_of(data: bytes) -> list[Cascade]:
    """The reverse of ``build_model``, from the contents of a model file."""
    model = _core.Model.from_bytes(data)
    header, cascades = json.loads(model.header()), []
    for entry, tables in zip(header["classes"], model.tables(), strict=True):
        ferns, box_ferns = (
            [table[at : at + _FERN_BYTES] for at in range(0, len(table), _FERN_BYTES)]
            for table in (tables[0], tables[3])
        )
        outputs = np.frombuffer(tables[1], np.int8).reshape(-1, _core.LEAVES)
        reject = np.frombuffer(tables[2], "<i2").reshape(len(header["miss_rates"]), len(ferns))
        stages = {
            rate: [Stage(*row, np.inf) for row in zip(ferns, outputs, least, strict=True)]
            for rate, least in zip(
                header["miss_rates"], np.where(reject == -(2**15), -np.inf, reject), strict=True
            )
        }
        spec = ObjectClass(**entry | {name: tuple(entry[name]) for name in ("window", "object")})
        box_outputs = np.frombuffer(tables[4], np.int8).reshape(-1, 4, _core.LEAVES)
        cascades.append(Cascade(spec, stages, box_ferns, list(box_outputs)))
    return cascades
