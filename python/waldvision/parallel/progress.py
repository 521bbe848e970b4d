"""Progress bars."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tqdm import tqdm


def progress_bar(shown: bool | None, **options: Any) -> "tqdm[Any]":
    """A bar on stderr that appears once a job takes a while. ``None`` shows it on a terminal."""
    from tqdm import tqdm

    return tqdm(delay=0.5, leave=False, disable=None if shown is None else not shown, **options)
