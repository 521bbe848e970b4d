"""Finds where and when people act, in videos tiled and joined from clips of unseen people.

python examples/find_actions.py ../shared/data/objects/actions actions.png
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import waldvision as wv
from waldvision import search

#: The side of a cell in pixels, of a patch in cells, and the frames that a patch looks at.
CELL, PATCH, LAGS = 4, 7, np.array([-6, -3, 0, 3, 6])
WORDS = 1500
#: What an empty cell costs in each frame, which keeps volumes tight.
EMPTY = -0.004


def describe(clip: Any) -> tuple[Any, Any]:
    """The frame, row and column of each cell that changes, and the silhouettes around it."""
    frames, height, width = clip.shape
    cells = clip.reshape(frames, height // CELL, CELL, width // CELL, CELL).mean((2, 4), np.float32)
    places = np.argwhere(abs(np.gradient(cells, axis=0)) > 0.1)
    padded = np.pad(cells, [(0, 0), *2 * [2 * [PATCH // 2]]])
    t, y, x = places.T[..., None]
    patches = sliding_window_view(padded, (PATCH, PATCH), (1, 2))[
        (t + LAGS).clip(0, frames - 1), y, x
    ]
    return places, patches.reshape(len(places), -1)


def action_of(name: str) -> str:
    """One person has two takes of some actions, such as lena_run1; wave1 and wave2 are actions."""
    action = name.split("_")[1]
    return action if action.startswith("wave") else action.rstrip("12")


def learn(clips: dict[str, Any]) -> tuple[search.Vocabulary, dict[str, Any]]:
    """A word's weight for an action is the log ratio of its frequency there to the usual one."""
    described = [
        (action_of(name), describe(view)[1])
        for name, clip in clips.items()
        for view in (clip, clip[..., ::-1])
    ]
    vocabulary = search.Vocabulary.learn(
        np.vstack([patches[::5] for _, patches in described]), WORDS
    )
    counts: dict[str, Any] = {}
    for action, patches in described:
        counts[action] = counts.get(action, 0.5) + np.bincount(
            vocabulary.assign(patches), minlength=WORDS
        )
    shares = {action: own / own.sum() for action, own in counts.items()}
    usual = np.mean(list(shares.values()), 0)
    return vocabulary, {action: np.log(own / usual) - 0.3 for action, own in shares.items()}


def compose(clips: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Clips two by two, side by side and one pair after the other, with the volume of each."""
    height, width = next(iter(clips.values())).shape[1:]
    slot = max(map(len, clips.values()))
    video, truths = np.zeros((slot * -(-len(clips) // 2), height, 2 * width), np.uint8), {}
    for index, (action, clip) in enumerate(clips.items()):
        corner = np.array([index // 2 * slot, 0, index % 2 * width])
        video[corner[0] : corner[0] + len(clip), :, corner[2] : corner[2] + width] = clip
        filled = np.argwhere(clip) + corner
        truths[action] = np.r_[filled.min(0), filled.max(0) + 1]
    return video, truths


def overlap(a: Any, b: Any) -> float:
    shared = (np.minimum(a[3:], b[3:]) - np.maximum(a[:3], b[:3])).clip(0).prod()
    return float(shared / ((a[3:] - a[:3]).prod() + (b[3:] - b[:3]).prod() - shared))


def average_precision(scores: list[float], right: list[bool], total: int) -> float:
    hits = np.array(right)[np.argsort(scores)[::-1]]
    return float((hits.cumsum() / np.arange(1, len(hits) + 1))[hits].sum() / total)


def main(folder: Path, picture: str) -> None:
    clips = dict(np.load(folder / "weizmann_silhouettes.npz"))
    people, rng = sorted({name.split("_")[0] for name in clips}), np.random.default_rng(0)
    rows, panels = [], []
    for unseen in np.array_split(people, 3):
        vocabulary, weights = learn(
            {name: clip for name, clip in clips.items() if name.split("_")[0] not in unseen}
        )
        for person in unseen:
            own = {
                action: clips.get(f"{person}_{action}", clips.get(f"{person}_{action}1"))
                for action in rng.permutation(sorted(weights))
            }
            for actions in np.array_split(list(own), 2):
                video, truths = compose({action: own[action] for action in actions})
                places, patches = describe(video)
                words = vocabulary.assign(patches)
                for action in weights:
                    volume = np.full(np.array(video.shape) // (1, CELL, CELL), EMPTY)
                    volume[tuple(places.T)] = weights[action][words]
                    found = wv.best_box(search.VideoSum(volume))
                    left, top, right, bottom = box = CELL * np.array(found.box)
                    edges = np.array([found.frames[0], top, left, found.frames[1], bottom, right])
                    iou = overlap(edges, truths[action]) if action in truths else 0
                    rows.append((found.score, weights[action][words].mean(), action in truths, iou))
                    if action in truths and len(panels) < 3:
                        trace = video[slice(*found.frames)][::8].max(0) * 255
                        panels.append(wv.plot.draw_boxes(trace, [box]))
                        print(f"In the picture: {action}, frames {found.frames}")
    best, whole, present, overlaps = map(np.array, zip(*rows, strict=True))
    total = present.sum()
    print(f"{len(rows)} searches, {total} for an action that is there")
    print(
        f"Found with overlap 0.25: {np.mean(overlaps[present] >= 0.25):.2f}; with 0.5: "
        f"{np.mean(overlaps[present] >= 0.5):.2f}"
    )
    print(
        f"AP for presence: {average_precision(best, present, total):.2f} by the best volume, "
        f"{average_precision(whole, present, total):.2f} by the whole video"
    )
    wv.plot.side_by_side(panels, 110).save(picture)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
