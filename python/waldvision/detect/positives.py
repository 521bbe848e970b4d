"""An endless supply of positive windows, rendered from pictures of the objects."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from waldvision import _core
from waldvision.data.images import Pixels
from waldvision.detect.cascade import ObjectClass


@dataclass(frozen=True, kw_only=True)
class Jitter:
    """How rendered objects vary. Sizes and gains are natural logs; shares are of all crops."""

    mirror: bool = True
    #: Objects are turned by whole multiples of a full turn over this: 1, 2 or 4.
    orientations: int = 1
    #: Uniform limits. One window pixel and half a scale step cover what the scan skips.
    shift: float = 1.0
    scale: float = 0.1
    #: Standard deviations. Roll is in degrees. Turn squeezes one side, as when a head turns.
    aspect: float = 0.04
    roll: float = 3.0
    turn: float = 0.0
    gain: float = 0.2
    offset: float = 10.0
    shading: float = 0.05
    #: Shares of crops that are blurred, partly covered, and cut by the edge of the image.
    blurred: float = 0.2
    covered: float = 0.0
    cut: float = 0.05
    #: Half the variance of the strongest blur, in square window pixels.
    blur: float = 0.6

    def scaled(self, factor: float) -> Self:
        """More or less of every change but those that stand for the scan's own steps."""
        names = ("aspect", "roll", "turn", "gain", "offset", "shading", "blurred", "covered", "cut")
        changes: dict[str, Any] = {name: factor * getattr(self, name) for name in names}
        return replace(self, **changes)


@dataclass(frozen=True)
class Objects:
    """Pictures of one size, (N, H, W, 1 or 3), and the (N, 4) box of the object in each.

    An object should be one to two times as large here as in the window.
    """

    pictures: Pixels
    boxes: NDArray[np.float64]
    #: The rows to draw from; repeat one to draw it more often.
    rows: NDArray[np.int64]

    @classmethod
    def of(cls, pictures: Pixels, boxes: NDArray[np.float64]) -> Self:
        return cls(np.ascontiguousarray(pictures), boxes, np.arange(len(pictures)))

    def render(
        self, count: int, spec: ObjectClass, jitter: Jitter, rng: np.random.Generator
    ) -> tuple[Pixels, NDArray[np.float64]]:
        """Crops of the window's size, and for each what box regression should answer."""
        # Whole rounds first, so that every object is used about equally often.
        rounds, rest = divmod(count, len(self.rows))
        rows = np.concatenate(
            [np.tile(self.rows, rounds), rng.choice(self.rows, rest, replace=False)]
        )
        boxes, nominal = self.boxes[rows], np.array(spec.object)
        middles, sizes = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]

        scale = np.sqrt(sizes.prod(1) / nominal.prod()) * np.exp(
            jitter.scale * rng.uniform(-1, 1, count)
        )
        steps = scale[:, None] * np.exp(np.outer(rng.normal(0, jitter.aspect, count), [1, -1]))
        shifts = jitter.shift * rng.uniform(-1, 1, (count, 2))
        angle = np.radians(rng.normal(0, jitter.roll, count))
        if jitter.orientations > 1:
            quarters = rng.integers(jitter.orientations, size=count) * (4 // jitter.orientations)
            angle += quarters * np.pi / 2
            sizes = np.where(quarters[:, None] % 2, sizes[:, ::-1], sizes)
        side = rng.choice([-1, 1], count) if jitter.mirror else np.ones(count)
        # Where one window pixel to the right, and one down, lead in the picture.
        across = np.stack([np.cos(angle), np.sin(angle)], 1) * (side * steps[:, 0])[:, None]
        down = np.stack([-np.sin(angle), np.cos(angle)], 1) * steps[:, 1:]
        width, height = spec.window
        turn = rng.normal(0, jitter.turn, (count, 1)).clip(-0.4, 0.4) * across * width / 2
        start = middles - across * shifts[:, :1] - down * shifts[:, 1:] - turn / 6
        mapping = np.stack([start, across * width / 2, down * height / 2, turn], 2)

        poses = np.hstack([mapping.reshape(count, 8), _lighting(count, jitter, rng)])
        crops = _core.render(self.pictures, rows, poses.astype(np.float32), spec.window)
        _cover(crops, jitter.covered, rng)
        _cut(crops, jitter.cut, spec, rng)
        return crops, np.hstack([shifts / nominal, np.log(sizes / steps / nominal)])


def _lighting(count: int, jitter: Jitter, rng: np.random.Generator) -> NDArray[np.float64]:
    blur = np.where(
        rng.random(count) < jitter.blurred,
        jitter.blur * rng.uniform(-0.3, 1, count) * rng.random(count),
        0,
    )
    gain = np.exp(rng.normal(0, jitter.gain, count))
    # The gain pivots on a dark grey, so it changes both brightness and contrast.
    offset = 64 * (1 - gain) + rng.normal(0, jitter.offset, count)
    return np.column_stack([blur, gain, offset, rng.normal(0, jitter.shading, (count, 2))])


def _some(count: int, share: float, rng: np.random.Generator) -> NDArray[Any]:
    return np.flatnonzero(rng.random(count) < share)


def _cover(crops: Pixels, share: float, rng: np.random.Generator) -> None:
    """Hide a part of some crops, from one edge inwards, with a displaced piece of another crop."""
    chosen = _some(len(crops), share, rng)
    height, width = crops.shape[1:3]
    angle = rng.uniform(0, 2 * np.pi, (len(chosen), 1))
    radius = rng.uniform(0.35, 0.9, (len(chosen), 2)).astype(np.float32)
    middle = np.hstack([np.cos(angle), np.sin(angle)]) * rng.uniform(0.8, 1.2, (len(chosen), 1))
    across, down = (
        ((np.linspace(-1, 1, length) - middle[:, [axis]]) / radius[:, [axis]]).astype(np.float32)
        ** 2
        for axis, length in enumerate((width, height))
    )
    hidden = down[:, :, None] < 1 - across[:, None, :]
    others = crops[rng.integers(len(crops), size=len(chosen))]
    others = np.roll(others[:, ::-1], (height // 3, width // 2), (1, 2))
    crops[chosen] = np.where(hidden[..., None], others, crops[chosen])


def _cut(crops: Pixels, share: float, spec: ObjectClass, rng: np.random.Generator) -> None:
    """Let the image end inside some crops; the scanner then sees its edge repeated."""
    chosen = _some(len(crops), share, rng)
    sides = rng.integers(4, size=len(chosen))
    for side, turned in enumerate(np.rot90(crops, k, (1, 2)) for k in range(4)):
        axis = 1 - side % 2
        outside = (spec.window[axis] - spec.object[axis]) / 2 + spec.overhang * spec.object[axis]
        rows = chosen[sides == side]
        depths = rng.integers(0, int(outside) + 1, len(rows))
        for depth in range(1, int(outside) + 1):
            some = rows[depths == depth]
            turned[some, :depth] = turned[some, depth : depth + 1]
