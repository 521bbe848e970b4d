"""``train_detector`` with its defaults beside hand-tuned dlib: training time, accuracy and speed.

python benches/peers/objects.py ../shared/data/objects [--traincascade FOLDER_OF_ITS_PROGRAMS]
"""

import argparse
import resource
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import dlib
import numpy as np
import uiuc
from timing import best_times, print_table

import waldvision as wv
from waldvision.boxes import areas, around, middles, sides
from waldvision.detect.evaluation import score_detections

#: Takes an image; gives boxes and scores, best first.
Finder = Callable[[Any], tuple[Any, Any]]


@dataclass(frozen=True)
class Job:
    label: str
    training: wv.Dataset
    #: For each test set, its images and a function that scores a finder on them.
    tests: dict[str, tuple[list[Any], Callable[[Finder], str]]]
    #: dlib's best scale, window area and mirroring, if it accepts the boxes at all.
    dlib: tuple[float, int, bool] | None


def average_precision(data: wv.Dataset, label: str, find: Finder) -> str:
    found = (find(sample.read()) for sample in data)
    named = (wv.Detections(boxes, scores, np.full(len(scores), label)) for boxes, scores in found)
    return f"AP {score_detections(named, data, {label: [label]}, {}).mean_precision(None):.3f}"


def missed_cars(images: list[Any], multi_scale: bool, find: Finder) -> str:
    return f"{uiuc.misses_at_equal_error(images, find, multi_scale)} missed"


def jobs(root: Path) -> list[Job]:
    listed = []
    for folder, label, training, test, settings in [
        ("bccd_voc", "WBC", "train", "test", (0.5, 4096, True)),
        ("bccd_voc", "Platelets", "train", "test", None),
        ("chess_coco", "white-pawn", "valid", "test", (0.5, 2000, True)),
        ("stop_yolo", "Sign", "train", ["valid", "test"], (1, 1600, False)),
    ]:
        data, unseen = (wv.read_dataset(root / "byo" / folder, part) for part in (training, test))
        images = [sample.read() for sample in unseen[:8]]
        tests = {label: (images, partial(average_precision, unseen, label))}
        listed.append(Job(label, data, tests, settings))
    tests = {}
    for name, multi_scale in [("UIUC single-scale", False), ("UIUC multi-scale", True)]:
        cars = uiuc.test_images(root / "uiuc_cars", multi_scale)
        tests[name] = [image for image, _ in cars[:40]], partial(missed_cars, cars, multi_scale)
    crops = wv.read_dataset(root / "uiuc_cars/TrainImages")
    return [*listed, Job(next(iter(crops.counts)), crops, tests, (1, 4000, True))]


def train_ours(job: Job) -> Finder:
    detector = wv.train_detector(job.training, job.label, progress=False)

    def find(image: Any) -> tuple[Any, Any]:
        found = detector.detect(image, threshold=-np.inf)
        return found.boxes, found.scores

    return find


def labelled_images(job: Job) -> list[tuple[Any, Any]]:
    """Bare crops are tiled into mosaics, without which dlib learns next to nothing."""
    pairs = [(sample.read(), sample.of([job.label])[0]) for sample in job.training]
    if job.training.format != "crops":
        return pairs
    height, width = pairs[0][0].shape
    corners = np.tile(np.indices((10, 5)).reshape(2, -1).T[:, ::-1] * (width, height), 2)
    mosaics = []
    for rows in np.random.default_rng(0).permutation(len(pairs)).reshape(-1, 50):
        tiles = np.array([pairs[row][0] for row in rows]).reshape(10, 5, height, width)
        boxes = [pairs[row][1] + corner for row, corner in zip(rows, corners, strict=True)]
        mosaics.append((np.block([list(row) for row in tiles]), np.vstack(boxes)))
    return mosaics


def dlib_trainer(job: Job) -> Callable[[Job], Finder]:
    """Preparing the data so that dlib accepts it is not counted as training."""
    zoom, area, mirrored = job.dlib
    pairs = labelled_images(job)
    aspect = np.divide(*sides(np.vstack([boxes for _, boxes in pairs])).T).mean()

    def resized(image: Any) -> Any:
        return image if zoom == 1 else cv2.resize(image, None, fx=zoom, fy=zoom)

    # dlib refuses boxes of varied shape, and small ones: reshape the first, and leave out the
    # images with the others.
    images, labels = [], []
    for image, boxes in pairs:
        lengths = np.sqrt(areas(boxes)[:, None] * [aspect, 1 / aspect])
        shaped = (zoom * around(middles(boxes), lengths)).round().astype(int)
        if (areas(shaped) > 0.7 * area).all():
            images.append(np.ascontiguousarray(resized(image)))
            labels.append([dlib.rectangle(*box) for box in (shaped - [0, 0, 1, 1]).tolist()])
    options = dlib.simple_object_detector_training_options()
    options.C, options.num_threads, options.upsample_limit = 5, 1, 0
    options.detection_window_size, options.add_left_right_image_flips = area, mirrored
    usual, options.epsilon = options.epsilon, 100

    def is_accepted(image: Any, boxes: Any) -> bool:
        try:
            return not boxes or bool(dlib.train_simple_object_detector([image], [boxes], options))
        except RuntimeError:
            return False

    kept = [pair for pair in zip(images, labels, strict=True) if is_accepted(*pair)]
    options.epsilon = usual

    def find(detector: Any, image: Any) -> tuple[Any, Any]:
        run = dlib.simple_object_detector.run_multiple
        boxes, scores, _ = run([detector], resized(image), 0, -1)
        edges = [[box.left(), box.top(), box.right() + 1, box.bottom() + 1] for box in boxes]
        return np.reshape(edges, (-1, 4)) / zoom, np.array(scores)

    return lambda _: partial(
        find, dlib.train_simple_object_detector(*map(list, zip(*kept, strict=True)), options)
    )


def train_cascade(programs: Path, job: Job) -> Finder:
    """An LBP cascade of up to 15 stages, from bare crops."""
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        lines: dict[str, list[str]] = {"info.dat": [], "bg.txt": []}
        for index, sample in enumerate(job.training):
            cv2.imwrite(str(work / f"{index}.png"), sample.read())
            box = " 1 0 0 {} {}".format(*sample.size) if len(sample.boxes) else ""
            lines["info.dat" if box else "bg.txt"].append(f"{index}.png{box}\n")
        for name, text in lines.items():
            (work / name).write_text("".join(text))
        count, common = len(lines["info.dat"]), "-vec crops.vec -w 50 -h 20"
        for program, options in {
            "opencv_createsamples": f"-info info.dat -num {count}",
            "opencv_traincascade": f"-data . -bg bg.txt -numPos {int(0.9 * count)} -numNeg 1000 "
            "-numStages 15 -featureType LBP -acceptanceRatioBreakValue 1e-5",
        }.items():
            command = [programs.resolve() / program, *common.split(), *options.split()]
            subprocess.run(command, cwd=work, check=True, capture_output=True)
        cascade = cv2.CascadeClassifier(str(work / "cascade.xml"))

    def find(image: Any) -> tuple[Any, Any]:
        boxes, counts = cascade.detectMultiScale2(image, 1.1, 1, minSize=(75, 30))
        order = np.argsort(-np.ravel(counts), kind="stable")
        boxes = np.reshape(boxes, (-1, 4))[order]
        return np.c_[boxes[:, :2], boxes[:, :2] + boxes[:, 2:]], np.ravel(counts)[order]

    return find


def cpu_seconds() -> float:
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def compare(job: Job, trainers: dict[str, Callable[[Job], Finder]]) -> list[list[str]]:
    finders, seconds, rows = {}, {}, []
    for name, train in trainers.items():
        start = cpu_seconds()
        finders[name] = train(job)
        seconds[name] = cpu_seconds() - start
    for test, (images, score) in job.tests.items():
        times = best_times(
            {name: lambda f=find, x=images: list(map(f, x)) for name, find in finders.items()}, 5
        )
        for name, find in finders.items():
            each = 1000 * times[name] / len(images)
            rows.append([test, name, score(find), f"{seconds[name]:.1f}", f"{each:.2f}"])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with byo/ and uiuc_cars/")
    parser.add_argument("--traincascade", type=Path)
    arguments, rows = parser.parse_args(), []
    warnings.simplefilter("ignore")
    cv2.setNumThreads(1)
    wv.set_num_threads(1)
    for job in jobs(arguments.data):
        trainers = {"waldvision": train_ours} | ({"dlib": dlib_trainer(job)} if job.dlib else {})
        if arguments.traincascade and job.training.format == "crops":
            trainers["opencv_traincascade"] = partial(train_cascade, arguments.traincascade)
        rows += compare(job, trainers)
    print_table(["Set", "Trainer", "Accuracy", "Training, CPU s", "Detection, ms"], rows)


if __name__ == "__main__":
    main()
