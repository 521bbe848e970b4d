"""The list of cases, and the inputs that they share. Files go into the working folder."""

import csv
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image
from skimage import data

import toy_data
import waldvision as wv
from waldvision.data.video import writing_video

Size = tuple[int, int]
#: Our call, and the peer's if there is one. A peer in another process gives its own seconds.
Rivals = Sequence[Callable[[], object] | float]

FRAMES = (96, 72), (640, 480), (2024, 1518)
HAAR = cv2.data.haarcascades + "haarcascade_frontalface_alt2.xml"


@dataclass(frozen=True)
class Case:
    name: str
    usual: str
    peer: str
    sizes: Sequence[Any]
    rivals: Callable[[Any], Rivals]


CASES: list[Case] = []


def case(
    name: str, usual: str = "640x480", peer: str = "", sizes: Sequence[Any] = FRAMES
) -> Callable[[Callable[[Any], Rivals]], None]:
    return lambda rivals: CASES.append(Case(name, usual, peer, sizes, rivals))


@cache
def photo(size: Size, seed: int = 0) -> Any:
    """RGB. Large ones are collages, so that detail does not thin out as size grows."""
    sources = [data.astronaut(), data.coffee(), data.chelsea(), data.rocket()]
    sources += [data.stereo_motorcycle()[0], data.immunohistochemistry()]
    rng, picture = np.random.default_rng(seed), Image.new("RGB", size)
    side = min(size[1], 480)
    for index, (row, column) in enumerate(np.ndindex(-(-size[1] // side), -(-size[0] // side))):
        tile = Image.fromarray(sources[(seed + index) % len(sources)])
        tile = tile.rotate(rng.uniform(-9, 9), Image.Resampling.BILINEAR)
        left, top = rng.integers(20, 40, 2).tolist()
        region = left, top, tile.width - top, tile.height - left
        picture.paste(tile.resize((side, side), box=region), (column * side, row * side))
    return np.asarray(picture)


def grey(size: Size) -> Any:
    return cv2.cvtColor(photo(size), cv2.COLOR_RGB2GRAY)


def other_view(size: Size) -> Any:
    turn = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), 20, 0.9)
    return cv2.warpAffine(photo(size), turn, size)


def saved(pixels: Any, name: str) -> str:
    Image.fromarray(pixels).save(name, quality=90)
    return name


@cache
def folder(count: int, size: Size = FRAMES[1]) -> Path:
    (path := Path(f"photos-{count}-{size[0]}")).mkdir()
    for index in range(count):
        if index < 12:
            saved(photo(size, index), f"{path}/{index}.jpg")
        else:
            shutil.copy(path / f"{index % 12}.jpg", path / f"{index}.jpg")
    return path


def clip_frames(size: Size, count: int = 30) -> list[Any]:
    return [np.roll(photo(size), step * size[0] // 200, 1) for step in range(count)]


def target(size: Size) -> list[int]:
    """The astronaut's face in ``photo(size)``."""
    return [round(min(size[1], 480) * edge) for edge in (0.3, 0.08, 0.55, 0.33)]


@cache
def clip(size: Size) -> str:
    with writing_video(name := f"clip-{size[0]}.mp4", Fraction(25)) as append:
        for frame in clip_frames(size, 100):
            append(frame)
    return name


@cache
def rings(count: int) -> wv.Dataset:
    return toy_data.scenes(9, count, ["ring"])


@cache
def rings_folder(count: int) -> str:
    toy_data.save(Path(name := f"rings-{count}"), rings(count))
    return name


def random_boxes(count: int, size: Size, seed: int = 0) -> Any:
    corners = np.random.default_rng(seed).uniform(0, 0.7, (count, 2)) * size
    return np.c_[corners, corners + np.multiply(size, 0.25)]


@cache
def labelled(count: int, form: str) -> Path:
    """Small photos with seven boxes each."""
    root = Path(shutil.copytree(folder(count, FRAMES[0]), f"{form}-{count}"))
    paths, labels = sorted(root.iterdir()), np.array(["cat", "dog"] * 4)[:7]
    found = [
        wv.Detections(random_boxes(7, FRAMES[0], seed), np.ones(7), labels) for seed in range(count)
    ]
    if form == "csv":
        with (root / "labels.csv").open("w") as file:
            table = csv.writer(file)
            table.writerow(["file", "label", "xmin", "ymin", "xmax", "ymax"])
            for path, one in zip(paths, found, strict=True):
                table.writerows([path.name, "cat", *box] for box in one.boxes.round(1).tolist())
    else:
        wv.write_detections(
            root / "labels.json" if form == "coco" else root, paths, found, format=form
        )
    return root
