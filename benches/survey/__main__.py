"""Times every public feature on a tiny, a usual and a ten times larger input, beside its peer.

python benches/survey [--threads N] [WORD ...]

Only the features whose name holds a WORD are run. The inputs are made from scikit-image's sample
photos and from seeds, and no default was chosen on them. The peers come from `make peers`.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import chdir
from importlib import import_module
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / folder) for folder in ("benches/peers", "tests", "examples")]
#: The time that a feature gets at each size, if its calls are that short.
_SECONDS = 0.6
_THREAD_VARIABLES = (
    "WALDVISION_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)


def least_times(rivals: Sequence[Any]) -> list[float]:
    """The rivals take turns. A slow one is called twice, a very slow one once."""
    from timing import best_times

    if isinstance(rivals[-1], float):
        return [*least_times(rivals[:-1]), rivals[-1]]
    first = []
    for call in rivals:
        start = time.perf_counter()
        call()
        first.append(time.perf_counter() - start)
    rounds = int(min(max(_SECONDS / sum(first), sum(first) < 4), 5))
    later = best_times(dict(enumerate(rivals)), rounds).values()
    return list(map(min, first, later))


def cell(ours: float, theirs: float | None = None) -> str:
    def figure(value: float) -> str:
        return f"{float(f'{value:.2g}'):,.10g}"

    return figure(1e3 * ours) + (f" ({figure(theirs / ours)}x)" if theirs else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    # The libraries read these when they are imported, here and in the commands.
    for name in _THREAD_VARIABLES:
        os.environ[name] = str(arguments.threads)

    for module in ("library", "commands"):
        import_module(module)
    from inputs import CASES
    from timing import print_table

    def rows() -> Iterator[list[str]]:
        for case in CASES:
            if not arguments.words or any(word in case.name for word in arguments.words):
                cells = [cell(*least_times(case.rivals(size))) for size in case.sizes]
                yield [case.name, case.usual, case.peer, *cells]

    header = ["Feature", "Usual input", "Peer", "Tiny, ms", "Usual, ms", "10 times, ms"]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        print_table(header, rows())


if __name__ == "__main__":
    main()
