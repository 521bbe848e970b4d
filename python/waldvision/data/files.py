"""Finding files, and writing them so that a failure never leaves half of one."""

import os
import re
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

StrPath = str | os.PathLike[str]
#: A spreadsheet runs a cell that starts like this as a formula.
_FORMULA = re.compile(r"[ ']*[=+\-@\t\r\n]")


def _temporary(path: StrPath) -> tuple[Path, Path]:
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder; name a file")
    if target.exists() and not target.is_file():
        raise OSError(f"cannot write {path}: it is not a regular file")
    temporary = target.with_name(f".{os.urandom(8).hex()}{target.suffix}")
    try:
        temporary.touch(exist_ok=False)
    except OSError as error:
        raise type(error)(f"cannot write {path}: {error.strerror}") from None
    return target, temporary


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces ``path`` on success."""
    target, temporary = _temporary(path)
    try:
        yield temporary
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def _refuse(error: OSError) -> None:
    raise type(error)(f"{error.filename}: {error.strerror}")


def files_in(
    folder: Path,
    suffixes: Container[str],
    skip: Path | None = None,
    fail: Callable[[OSError], None] = _refuse,
) -> Iterator[Path]:
    """The files with such a suffix at any depth, in order, but for hidden ones and ``skip``."""
    seen = {skip.resolve()} if skip else set()
    for name, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        # Links are followed, since data sets are often put together from them, but only once.
        if (real := (parent := Path(name)).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        names.sort()
        for name in names:
            if name[0] != "." and name[name.rfind(".") :].lower() in suffixes:
                yield parent / name


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path}: not UTF-8 text (byte {error.start}); save it as UTF-8") from None


def as_cell(text: str) -> str:
    """Text that a spreadsheet shows and does not run. ``from_cell`` undoes it.

    >>> as_cell("=1+1"), as_cell("cat"), from_cell(as_cell("'-1"))
    ("'=1+1", 'cat', "'-1")
    """
    return f"'{text}" if _FORMULA.match(text) else text


def from_cell(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def unique_path(wanted: Path, taken: set[str]) -> Path:
    """``wanted``, or else with a number after its stem. It is added to ``taken``."""
    names = (wanted.with_stem(f"{wanted.stem}-{n}") if n > 1 else wanted for n in count(1))
    # Some file systems ignore letter case.
    free = next(name for name in names if str(name).casefold() not in taken)
    taken.add(str(free).casefold())
    return free


def check_writable(path: StrPath) -> None:
    """Fail now, if ``replacing`` would fail later."""
    _temporary(path)[1].unlink()
