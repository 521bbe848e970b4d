"""Saving and loading. Every file is safetensors with a kind, a version and a checksum."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from waldvision import _core
from waldvision.data.files import StrPath, replacing

T = TypeVar("T")
#: A header that JSON can hold, and arrays by name.
Contents: TypeAlias = tuple[dict[str, Any], Mapping[str, NDArray[Any]]]


def read_checked(source: StrPath | bytes, parse: Callable[[bytes], T], most: int) -> T:
    """Parse a file of at most ``most`` bytes, or its contents. Errors name the file."""
    if isinstance(source, bytes | bytearray | memoryview):
        return parse(bytes(source))
    with Path(source).open("rb") as file:
        size = Path(source).stat().st_size
        data = file.read(0 if size > most else (size or min(most, 2**28)) + 1)
    try:
        if max(size, len(data)) > most:
            raise ValueError(f"not a usable waldvision model: it is over {most} bytes")
        return parse(data)
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None


class Saved(ABC):
    """Can be saved, loaded and pickled."""

    __slots__ = ()
    _MAX_BYTES: ClassVar[int] = _core.MAX_FILE_BYTES

    @abstractmethod
    def to_bytes(self) -> bytes:
        """The contents of its file."""

    @classmethod
    @abstractmethod
    def _from_bytes(cls, data: bytes) -> Self: ...

    @classmethod
    def load(cls, source: StrPath | bytes) -> Self:
        """Read it from a file, or from a file's contents. All of it is checked."""
        return read_checked(source, cls._from_bytes, cls._MAX_BYTES)

    def save(self, path: StrPath) -> None:
        """Write it as safetensors. An existing file is replaced whole or not at all."""
        if len(data := self.to_bytes()) > self._MAX_BYTES:
            raise ValueError(
                f"cannot write {path}: it would be over the limit of {self._MAX_BYTES} bytes"
            )
        with replacing(path) as temporary:
            temporary.write_bytes(data)

    def __reduce__(self) -> tuple[Callable[..., Self], tuple[Any, ...]]:
        return type(self).load, (self.to_bytes(),)


class Archived(Saved):
    """Is saved as a header and some arrays."""

    __slots__ = ()
    _KIND: ClassVar[str]

    @abstractmethod
    def _contents(self) -> Contents: ...

    @classmethod
    @abstractmethod
    def _restore(cls, header: dict[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self: ...

    def to_bytes(self) -> bytes:
        header, arrays = self._contents()
        tensors: dict[str, Any] = {
            name: (
                f"{array.dtype.kind.upper()}{8 * array.itemsize}",
                array.shape,
                array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes(),
            )
            for name, array in arrays.items()
        }
        return _core.pack(self._KIND, json.dumps(header, allow_nan=False), tensors)

    @classmethod
    def _from_bytes(cls, data: bytes) -> Self:
        kind, header, tensors = _core.unpack(data)
        try:
            if kind != cls._KIND:
                raise ValueError(f"it holds a model of kind {kind!r}, not {cls._KIND!r}")
            arrays = {
                name: np.frombuffer(raw, f"<{dtype[0].lower()}{int(dtype[1:]) // 8}").reshape(shape)
                for name, (dtype, shape, raw) in tensors.items()
            }
            return cls._restore(json.loads(header), arrays)
        except (
            ArithmeticError,
            AttributeError,
            LookupError,
            RecursionError,
            TypeError,
            ValueError,
        ) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise ValueError(f"not a usable waldvision model: {cause}") from None
