"""A small labelled data set of drawn objects: red rings of any shape, and green letters F."""

from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw

import waldvision as wv
from support import clutter


def scene(rng, labels=("ring", "letter"), size=(160, 120)):
    picture = Image.fromarray(clutter(rng, *size[::-1], 3) // 2 + 60)
    pen, boxes = ImageDraw.Draw(picture), []
    for column, label in zip(rng.permutation(2), labels, strict=False):
        side = rng.uniform(26, 44)
        stretch = np.exp(rng.uniform(-0.25, 0.25)) if label == "ring" else 0.8
        width, height = round(side * stretch), round(side / stretch)
        left, top = 80 * column + rng.integers(80 - width), rng.integers(120 - height)
        right, bottom = left + width, top + height
        if label == "ring":
            pen.ellipse((left, top, right - 1, bottom - 1), None, (220, 50, 40), 4)
        else:
            corners = [(left + 2, bottom), (left + 2, top + 2), (right, top + 2)]
            pen.line(corners, (30, 210, 60), 5)
            pen.line([(left, top + height // 2), (right - 6, top + height // 2)], (30, 210, 60), 5)
        boxes.append([left, top, right, bottom])
    return np.asarray(picture), boxes, list(labels)


def scenes(seed, count, labels=("ring", "letter")):
    rng = np.random.default_rng(seed)
    return wv.read_dataset([scene(rng, labels) for _ in range(count)])


def save_plates(folder):
    """The data of the tutorial."""
    for split, seed, count in (("train", 0, 30), ("test", 1, 10)):
        labels = np.array(["plate", "letter"])
        save(folder / split, [replace(one, labels=labels) for one in scenes(seed, count)])


def save(folder, data, names=None):
    """As Pascal VOC, with the labels beside the images."""
    folder.mkdir(parents=True)
    paths = [folder / f"{names or 'photo'}{index}.png" for index in range(len(data))]
    for path, sample in zip(paths, data, strict=True):
        Image.fromarray(sample.read()).save(path)
    truth = [wv.Detections(one.boxes, np.ones(len(one.boxes)), one.labels) for one in data]
    wv.write_detections(folder, paths, truth, format="voc")
