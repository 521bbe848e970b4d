"""Side-by-side timing. Machines are noisy, so rivals take turns and each keeps its best time."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, TypeVar

import waldvision as wv
from waldvision import _core

K = TypeVar("K")


def best_times(rivals: Mapping[K, Callable[[], object]], rounds: int = 7) -> dict[K, float]:
    """Seconds for one call of each. A turn lasts at least 20 ms, so that caches are warm."""
    best = dict.fromkeys(rivals, float("inf"))
    for _ in range(rounds):
        for name, call in rivals.items():
            until = time.perf_counter() + 0.02
            while (start := time.perf_counter()) < until:
                call()
                best[name] = min(best[name], time.perf_counter() - start)
    return best


def at_level(level: str, call: Callable[..., Any], *arguments: Any) -> Any:
    widest = wv.simd_level()
    _core.cap_simd_level(level)
    result = call(*arguments)
    _core.cap_simd_level(widest)
    return result


def with_threads(count: int, call: Callable[[], object]) -> None:
    wv.set_num_threads(count)
    call()
    wv.set_num_threads(1)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print Markdown, ready for the docs."""
    for row in chain([header, ["---"] * len(header)], rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()
