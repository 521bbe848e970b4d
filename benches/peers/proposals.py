"""Selective Search and the tracker beside OpenCV's.

python benches/peers/proposals.py ../shared/data/objects [--every N]
"""

import argparse
import time
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from timing import print_table

import waldvision as wv
from waldvision.boxes import overlaps
from waldvision.data.video import read_video

COUNTS = (100, 500, 1536)


def corners(rects: Any) -> Any:
    return np.c_[rects[:, :2], rects[:, :2] + rects[:, 2:]].astype(float)


def opencv(image: Any, mode: str) -> Any:
    search = cv2.ximgproc.segmentation.createSelectiveSearchSegmentation()
    search.setBaseImage(np.ascontiguousarray(image[..., ::-1]))
    getattr(search, f"switchToSelectiveSearch{mode.title()}")()
    return corners(search.process())


def coverage(samples: Any, propose: Any) -> list[str]:
    """Recall and mean best overlap over all objects at each count, and the time."""
    best, seconds = [], 0.0
    for sample in samples:
        image, start = sample.read(), time.process_time()
        boxes = propose(image)
        seconds += time.process_time() - start
        best.append(
            np.transpose([overlaps(sample.boxes, boxes[:count]).max(1) for count in COUNTS])
        )
    return [f"{np.mean(own >= 0.5):.3f}, {own.mean():.3f}" for own in np.vstack(best).T] + [
        f"{1e3 * seconds / len(samples):.0f}"
    ]


def ours(frames: list[Any], box: Any) -> Any:
    return np.array([targets[0].box for targets in wv.track(frames, [box])])


def csrt(frames: list[Any], box: Any) -> Any:
    tracker, rects = cv2.TrackerCSRT.create(), [[*map(int, (*box[:2], *box[2:] - box[:2]))]]
    tracker.init(frames[0], rects[0])
    for frame in frames[1:]:
        found, rect = tracker.update(frame)
        rects.append(rect if found else rects[-1])
    return corners(np.array(rects))


def clips(root: Path) -> dict[str, tuple[list[Any], Any]]:
    return {
        path.stem: (
            [np.ascontiguousarray(frame) for frame in read_video(path)],
            corners(np.loadtxt(path.with_suffix(".txt"), delimiter=",")) - 1,
        )
        for path in sorted(root.glob("tracking/*.mp4"))
    }


def success(videos: dict[str, tuple[list[Any], Any]], follow: Any) -> list[str]:
    start, areas = time.process_time(), []
    for frames, truth in videos.values():
        shares = overlaps(follow(frames, truth[0]), truth[: len(frames)]).diagonal()
        areas.append(np.mean(shares[:, None] > np.linspace(0, 1, 21)))
    rate = sum(len(frames) for frames, _ in videos.values()) / (time.process_time() - start)
    return [f"{area:.3f}" for area in [*areas, np.mean(areas)]] + [f"{rate:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--every", type=int, default=1, help="use only every Nth test image")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    wv.set_num_threads(1)
    videos = clips(arguments.data)
    print_table(
        ["Tracker", *videos, "Mean", "Frames a second"],
        [["waldvision", *success(videos, ours)], ["CSRT", *success(videos, csrt)]],
    )
    work = np.sum(
        [
            [one.windows * one.stages, one.evaluations]
            for frames, truth in videos.values()
            for (one,) in wv.track(frames, truth[:1])
        ],
        0,
    )
    print(f"Wald's test saves {work[0] / work[1]:.1f} times the weak classifiers\n")
    samples = wv.read_dataset(arguments.data / "voc2007", "test")[:: arguments.every]
    rivals = {"waldvision": wv.selective_search, "OpenCV": opencv}
    rows = (
        [f"{name}, {mode}", *coverage(samples, partial(find, mode=mode))]
        for mode in ("fast", "quality")
        for name, find in rivals.items()
    )
    print_table([f"Recall, mean best overlap on {len(samples)} images", *COUNTS, "ms"], rows)


if __name__ == "__main__":
    main()
