"""Helpers that several test files use."""

import sys
from functools import cache
from importlib import util
from itertools import product
from pathlib import Path

import numpy as np

import waldvision as wv
from waldvision import _core

ROOT = Path(__file__).parents[1]
#: Where the face is in scikit-image's astronaut, from brows to chin.
ASTRONAUT_FACE = (178, 74, 270, 166)


def every_runtime():
    """Switch to each vector level and several thread counts in turn."""
    for level, threads in product(_core.simd_levels(), (1, 3)):
        _core.cap_simd_level(level)
        wv.set_num_threads(threads)
        assert (wv.simd_level(), wv.num_threads()) == (level, threads)
        yield level, threads


def overlap(a, b):
    shared = max(0, min(a[2], b[2]) - max(a[0], b[0])) * max(0, min(a[3], b[3]) - max(a[1], b[1]))
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)


def assert_same(a, b):
    np.testing.assert_array_equal(a.boxes, b.boxes)
    np.testing.assert_array_equal(a.scores, b.scores)
    np.testing.assert_array_equal(a.labels, b.labels)
    assert (a.windows, a.evaluations) == (b.windows, b.evaluations)


def clutter(rng, height, width, channels=1):
    """Random blocks of many sizes with some noise: texture at every scale."""
    image = rng.normal(128, 6, (height, width, channels))
    for side in (3, 7, 19):
        blocks = rng.normal(0, 28, (height // side + 1, width // side + 1, channels))
        image += blocks.repeat(side, 0).repeat(side, 1)[:height, :width]
    return image.clip(0, 255).astype(np.uint8)


@cache
def example(name):
    """A script of examples/ as a module."""
    spec = util.spec_from_file_location(name, ROOT / "examples" / f"{name}.py")
    sys.modules[name] = module = util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
