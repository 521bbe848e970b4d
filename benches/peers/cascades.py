"""Every stock cascade beside OpenCV, with default settings. The boxes must be the same.

python benches/peers/cascades.py ../shared/data/faces [FOLDER_OF_LBP_CASCADES]
"""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from timing import at_level, best_times, print_table, with_threads

import waldvision as wv


def scan(classifier: Any, images: list[Any]) -> list[list[Any]]:
    return [np.ravel(classifier.detectMultiScale(image)).tolist() for image in images]


def main(root: Path, *folders: Path) -> None:
    cv2.setNumThreads(1)
    wv.set_num_threads(1)
    frames = [wv.read_image(path) for path in sorted(root.glob("test/frames/*.jpg"))]
    small = [
        cv2.resize(frame[:, 80:560], (100, 100), interpolation=cv2.INTER_AREA) for frame in frames
    ]
    large = [np.tile(np.block([frames[:2], frames[2:]]), (3, 3))[:2160]]
    rows = []
    for path in sorted(
        path for folder in (cv2.data.haarcascades, *folders) for path in Path(folder).glob("*.xml")
    ):
        ours, theirs = wv.opencv.CascadeClassifier(path), cv2.CascadeClassifier(str(path))
        rows.append([path.stem.replace("cascade", "")])
        for images, rounds in ((frames, 2), (small, 5), (large, 1)):
            answers: dict[Any, Any] = {}
            calls = {
                one: lambda one=one, x=images, seen=answers: seen.update({one: scan(one, x)})
                for one in (ours, theirs)
            }
            own, other, *capped = best_times(
                calls
                | ({"avx2": partial(at_level, "avx2", calls[ours])} if images is frames else {}),
                rounds,
            ).values()
            assert answers[ours] == answers[theirs]
            rows[-1] += [f"{1e3 * own / len(images):.1f}"] * len(capped) + [
                f"{other / time:.1f}" for time in (own, *capped)
            ]
    print_table(
        ["Cascade", "ms for 640x480", "Times faster", "At AVX2", "100x100", "3840x2160"], rows
    )
    one, two = best_times(
        {n: partial(with_threads, n, partial(scan, ours, frames)) for n in (1, 2)}
    ).values()
    print(f"Two threads: {one / two:.2f} times as fast")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
