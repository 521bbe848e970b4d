"""Checks of users' arrays and numbers, with errors that name the argument."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
T = TypeVar("T")


def as_real(values: ArrayLike, name: str) -> NDArray[Any]:
    """An array of real numbers or booleans, copied only if it is none yet."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} must be an array of numbers: {error}") from None
    if array.dtype.kind not in "fiub":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    # Importing numpy.ma takes longer than most calls.
    if array is not values and isinstance(values, np.ndarray) and np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries; fill them or leave them out")
    return array


def as_numbers(values: ArrayLike, name: str, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    return np.asarray(as_real(values, name), dtype, order="C")


def as_finite(
    values: ArrayLike, name: str, shape: str, dtype: DTypeLike = np.float64
) -> NDArray[Any]:
    """``shape`` is written as in the docs, such as ``"N, 4"``: letters stand for any length."""
    array, wanted = as_numbers(values, name, dtype), shape.split(", ")
    if array.shape == (0,) and len(wanted) == 2 and wanted[1].isdigit():
        array = array.reshape(0, int(wanted[1]))
    if array.ndim != len(wanted) or any(
        n.isdigit() and int(n) != got for n, got in zip(wanted, array.shape, strict=True)
    ):
        raise ValueError(f"{name} must have shape ({shape}), not {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, but holds NaN or infinity")
    return array


def as_points(points: ArrayLike, name: str) -> Floats:
    array = as_numbers(points, name)
    if array.ndim == 2 and array.shape[1] == 2:
        return array
    if array.shape[1:] == (1, 2) or array.shape == (0,):
        return array.reshape(-1, 2)
    raise ValueError(f"{name} must have shape (N, 2) or (N, 1, 2), not {array.shape}")


def snapshots(items: Iterable[T]) -> Iterable[T]:
    """Items that can be kept for later. An iterator may fill one buffer again, as cameras do."""

    def snapshot(item: Any) -> Any:
        if isinstance(item, tuple):
            return tuple(map(snapshot, item))
        return copy.copy(item) if hasattr(type(item), "__array_interface__") else item

    return items if isinstance(items, Sequence | np.ndarray) else map(snapshot, items)


def as_instance(value: T, name: str, kind: type) -> T:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be a {kind.__name__}, not {type(value).__name__}")
    return value


def as_whole(value: object, name: str, least: int, most: int = 2**31 - 1) -> int:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if not isinstance(value, int | np.integer) or not least <= int(value) <= most:
        raise ValueError(f"{name} must be a whole number from {least} to {most}, not {value!r}")
    return int(value)
