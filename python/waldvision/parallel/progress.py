"""Progress bars."""

import sys
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from tqdm import tqdm


class _Hidden:
    """Stands in for a bar that is not shown, as importing tqdm takes as long as ten detections."""

    n, total = 0, 0

    def __enter__(self) -> Self:
        return self

    def _ignore(self, *_: object, **__: object) -> None:
        pass

    __exit__ = update = set_postfix = _ignore


def progress_bar(shown: bool | None, **options: Any) -> "tqdm[Any] | _Hidden":
    """A bar on stderr that appears once a job takes a while. ``None`` shows it on a terminal."""
    if not (sys.stderr and sys.stderr.isatty() if shown is None else shown):
        return _Hidden()

    from tqdm import tqdm

    return tqdm(delay=0.5, leave=False, **options)
