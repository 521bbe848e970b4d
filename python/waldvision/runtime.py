"""Threads and instruction sets. Neither ever changes a result."""

import operator

from waldvision import _core


def set_num_threads(count: int) -> None:
    """Let each call use up to ``count`` threads, whatever ``WALDVISION_NUM_THREADS`` says."""
    if not 1 <= operator.index(count) <= _core.MAX_THREADS:
        raise ValueError(f"count must be from 1 to {_core.MAX_THREADS} threads, not {count}")
    _core.set_num_threads(count)


def num_threads() -> int:
    """How many threads one call may use; by default, every core."""
    return _core.num_threads()


def simd_level() -> str:
    """The instruction set in use: "avx512", "avx2", "sse4.2", "neon" or "scalar".

    It is the widest that the processor has, unless ``WALDVISION_SIMD`` names a narrower one.
    """
    return _core.simd_level()
