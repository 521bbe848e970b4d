"""Feature vectors that stay sparse if they came sparse."""

import math
import zlib
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from waldvision.data.arrays import Floats, as_real


class Vector(NamedTuple):
    """All of the values, or those at rising ``indices``."""

    indices: NDArray[np.uint32] | None
    values: Floats
    size: int

    @classmethod
    def of(cls, features: Any) -> Self:
        """From a 1-D array, or a SciPy sparse array of one row or column."""
        sparse = hasattr(features, "tocoo")
        array: Any = (
            features.tocoo() if sparse else as_real(features, "the result of joint_feature")
        )
        if array.ndim != 1 and not (sparse and array.ndim == 2 and 1 in array.shape):
            raise ValueError(f"joint_feature must return a vector, not shape {array.shape}")
        # A copy, since the problem may fill the same array again.
        values = np.array(array.data if sparse else array, np.float64)
        if not math.isfinite(values.dot(values)):
            raise ValueError("joint_feature returned NaN, infinity or values near it")
        if not sparse:
            return cls(None, values, len(values))
        if (size := max(array.shape)) >= 2**32:
            raise ValueError(f"joint_feature returned {size} dimensions, over the limit of 2**32")
        return cls._merged(array.row + array.col, values, size)

    @classmethod
    def _merged(cls, indices: NDArray[Any], values: Floats, size: int) -> Self:
        unique, places = np.unique(indices, return_inverse=True)
        return cls(unique.astype(np.uint32), np.bincount(places, values).astype(np.float64), size)

    def dense(self) -> Floats:
        if self.indices is None:
            return self.values
        return np.bincount(self.indices, self.values, self.size).astype(np.float64)

    def dot(self, weights: Floats) -> float:
        return float(self.values @ (weights if self.indices is None else weights[self.indices]))

    def add_to(self, weights: Floats, factor: float) -> None:
        weights[slice(None) if self.indices is None else self.indices] += factor * self.values

    def plus(self, other: Self, factor: float) -> Self:
        if self.indices is None or other.indices is None:
            return type(self)(None, self.dense() + factor * other.dense(), self.size)
        values = np.concatenate([self.values, factor * other.values])
        return self._merged(np.concatenate([self.indices, other.indices]), values, self.size)

    def scaled(self, factor: float) -> Self:
        return type(self)(self.indices, factor * self.values, self.size)

    def fingerprint(self) -> int:
        return zlib.crc32(
            self.values.data, 0 if self.indices is None else zlib.crc32(self.indices.data)
        )
