"""Small line charts as inline SVG, so that a report needs no plotting library."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape

import numpy as np
from numpy.typing import ArrayLike, NDArray

_LEFT, _RIGHT, _TOP, _BOTTOM = 66, 480, 32, 250
_COLORS = ("#1f6feb", "#e8590c")


@dataclass(frozen=True)
class Axis:
    name: str
    low: float
    high: float
    log: bool = False

    def place(self, values: ArrayLike, start: float, end: float) -> NDArray[np.float64]:
        """Where values lie between two positions; those out of range sit at the ends."""
        scale = np.log if self.log else np.asarray
        inside = scale(np.clip(values, self.low, self.high))
        return np.asarray(np.interp(inside, scale([self.low, self.high]), [start, end]))

    def ticks(self) -> list[float]:
        if not self.log:
            return [self.low + (self.high - self.low) * step / 5 for step in range(6)]
        powers = range(math.floor(math.log10(self.high)), math.ceil(math.log10(self.low)) - 1, -1)
        return [10.0**power for power in powers[:: len(powers) // 7 + 1]]


def line_chart(
    title: str, x: Axis, y: Axis, lines: Mapping[str, tuple[ArrayLike, ArrayLike]]
) -> str:
    """A line whose name is empty gets no legend."""

    def text(across: float, down: float, words: str, style: str = "") -> str:
        return f'<text x="{across:.0f}" y="{down:.0f}" {style}>{escape(words)}</text>'

    middle, end = 'text-anchor="middle"', 'text-anchor="end"'
    parts = [text(_LEFT, 18, title, 'font-weight="600" font-size="14"')]
    for tick, at in zip(x.ticks(), x.place(x.ticks(), _LEFT, _RIGHT), strict=True):
        parts.append(f'<path d="M{at:.0f} {_TOP}V{_BOTTOM}" stroke="#e4e7ec"/>')
        parts.append(text(at, _BOTTOM + 16, f"{tick:.4g}", middle))
    for tick, at in zip(y.ticks(), y.place(y.ticks(), _BOTTOM, _TOP), strict=True):
        parts.append(f'<path d="M{_LEFT} {at:.0f}H{_RIGHT}" stroke="#e4e7ec"/>')
        parts.append(text(_LEFT - 6, at + 4, f"{tick:.4g}", end))
    parts.append(text((_LEFT + _RIGHT) / 2, _BOTTOM + 34, x.name, middle))
    parts.append(text(-(_TOP + _BOTTOM) / 2, 12, y.name, f'{middle} transform="rotate(-90)"'))
    for index, (name, (across, down)) in enumerate(lines.items()):
        color = _COLORS[index % len(_COLORS)]
        points = np.c_[x.place(across, _LEFT, _RIGHT), y.place(down, _BOTTOM, _TOP)].round()
        # Long curves have many points to a pixel.
        points = points[np.diff(points, axis=0, prepend=-1).any(1)]
        path = " ".join(f"{a:.0f},{b:.0f}" for a, b in points)
        parts.append(f'<polyline points="{path}" fill="none" stroke="{color}" stroke-width="2"/>')
        parts.append(text(_LEFT + 10, _BOTTOM - 26 + 16 * index, name, f'fill="{color}"'))
    return f'<svg viewBox="0 0 500 292" role="img" font-size="12">{"".join(parts)}</svg>'
