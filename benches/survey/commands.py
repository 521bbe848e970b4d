"""The features through the command line, with start-up. A peer is a short script."""

import subprocess
import sys
from functools import cache, partial
from pathlib import Path
from typing import Any

from inputs import (
    FRAMES,
    HAAR,
    Rivals,
    Size,
    case,
    clip,
    folder,
    other_view,
    photo,
    rings_folder,
    saved,
    target,
)

_HAAR = f"""
import sys, pathlib, cv2
cascade = cv2.CascadeClassifier({HAAR!r})
def find(frame):
    print(cascade.detectMultiScale(frame, 1.2, 3, minSize=(24, 24)))
"""
_ON_FILES = """
given = pathlib.Path(sys.argv[1])
for path in given.iterdir() if given.is_dir() else [given]:
    find(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))
"""
_ON_VIDEO = """
video = cv2.VideoCapture(sys.argv[1])
while (frame := video.read()[1]) is not None:
    find(frame)
"""
_KCF = """
import sys, cv2
video, (left, top, right, bottom) = cv2.VideoCapture(sys.argv[1]), map(int, sys.argv[2:])
tracker = cv2.TrackerKCF.create()
tracker.init(video.read()[1], (left, top, right - left, bottom - top))
while (frame := video.read()[1]) is not None:
    print(tracker.update(frame))
"""


def _run(*words: object) -> None:
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)


def waldvision(*words: object) -> Any:
    return partial(_run, Path(sys.executable).with_name("waldvision"), *words)


def script(code: str, *words: object) -> Any:
    return partial(_run, sys.executable, "-c", code, *words)


@case("`waldvision info`", "The face model", "`import cv2`", ([], ["face"], [HAAR]))
def _(words: list[str]) -> Rivals:
    return waldvision("info", *words), script("import cv2")


@case("`waldvision detect`, a photo", peer="OpenCV Haar")
def _(size: Size) -> Rivals:
    path = saved(photo(size), "photo.jpg")
    return waldvision("detect", path), script(_HAAR + _ON_FILES, path)


@case("`waldvision detect`, a folder", "30 of 640x480", "OpenCV Haar", (2, 30, 300))
def _(count: int) -> Rivals:
    path = folder(count)
    return waldvision("detect", path, "-o", "found.csv"), script(_HAAR + _ON_FILES, path)


@case("`waldvision detect --draw`", "30 of 640x480", sizes=(2, 30, 300))
def _(count: int) -> Rivals:
    return [waldvision("detect", folder(count), "--draw", "drawn")]


@case(
    "`waldvision detect`, a video",
    "100 frames of 320x240",
    "OpenCV Haar",
    (FRAMES[0], (320, 240), (1012, 760)),
)
def _(size: Size) -> Rivals:
    return waldvision("detect", clip(size)), script(_HAAR + _ON_VIDEO, clip(size))


@case("`waldvision train`", "100 objects", sizes=(10, 100, 1000))
def _(count: int) -> Rivals:
    return [waldvision("train", rings_folder(count), "-o", "ring", "--report", "ring.html")]


@cache
def _ring_model() -> str:
    waldvision("train", rings_folder(10), "-o", name := "teacher")()
    return name


@case("`waldvision evaluate`", "100 images", sizes=(10, 100, 1000))
def _(count: int) -> Rivals:
    return [waldvision("evaluate", rings_folder(count), "-m", _ring_model())]


@case("`waldvision emulate`", "100 images", sizes=(10, 100, 1000))
def _(count: int) -> Rivals:
    return [waldvision("emulate", rings_folder(count), "--teacher", _ring_model(), "-o", "pupil")]


@case("`waldvision match`")
def _(size: Size) -> Rivals:
    return [waldvision("match", saved(photo(size), "a.jpg"), saved(other_view(size), "b.jpg"))]


@case("`waldvision propose`")
def _(size: Size) -> Rivals:
    return [waldvision("propose", saved(photo(size), "photo.jpg"))]


@case("`waldvision track`", "100 frames of 640x480", "OpenCV KCF")
def _(size: Size) -> Rivals:
    box = ",".join(map(str, target(size)))
    return waldvision("track", clip(size), "--box", box), script(_KCF, clip(size), *target(size))
