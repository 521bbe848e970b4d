"""Seeded fuzzing of the readers. FUZZ_ROUNDS=20000 runs it for longer."""

import json
import os
import re
import struct
import warnings
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import waldvision as wv
from support import clutter
from test_saved_files import KINDS, SAVED
from waldvision import _core

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 150))
IMAGE = clutter(np.random.default_rng(0), 40, 48, 3)
NUMBERS = [0, -1, 1, 2, 0.5, 255, 4096, 65536, 2**31, 2**64, 1e-300, 1e300, -1e300, 10**400]
VALUES = [*NUMBERS, None, True, "", "x", [], {}, [[]], [0, 0], [1e9, 1e9], [[33, 33]]]
BOX = '<box top="1" left="2" width="9" height="9"><label>a</label></box>'
CORNERS = "<xmin>1</xmin><ymin>2</ymin><xmax>9</xmax><ymax>9</ymax>"
LABELS = {
    "a.vec": struct.pack("<ii4x", 2, 16) + 2 * (b"\0" + np.arange(16, dtype="<i2").tobytes()),
    "a.xml": "<annotation><filename>a.png</filename><size><width>48</width><height>40</height>"
    f"</size><object><name>a</name><bndbox>{CORNERS}</bndbox></object></annotation>",
    "imglab.xml": f'<dataset><images><image file="a.png">{BOX}</image></images></dataset>',
    "a.json": '{"images": [{"id": 1, "file_name": "a.png", "width": 48, "height": 40}], '
    '"categories": [{"id": 1, "name": "a"}], "annotations": [{"image_id": 1, "category_id": 1, '
    '"bbox": [1, 2, 9, 9, 30]},'
    '{"image_id": 1, "category_id": 1, "segmentation": [[1, 2, 8, 9]]}]}',
    "a.csv": "file,label,x,y,w,h\na.png,a,1,2,9,9\n",
    "a.txt": "0 0.5 0.5 0.2 0.2\n",
    "data.yaml": "path: .\ntrain: [.]\nnames: {0: a}\n",
    "info.dat": "a.png 1 1 2 9 9\n",
}


def damaged(data, rng):
    data = bytearray(data)
    for _ in range(rng.integers(1, 4)):
        start, kind = rng.integers(len(data) + 1), rng.integers(5)
        end = start + rng.integers(1, 9)
        if kind == 0:
            data[start:end] = rng.bytes(rng.integers(9))
        elif kind == 1:
            data[start:start] = data[rng.integers(len(data) + 1) :][: rng.integers(40)]
        elif kind == 2:
            data[start : start + 4] = rng.choice([b"\xff\xff\xff\x7f", b"\xff" * 4, b"\1\0\0\0"])
        elif numbers := list(re.finditer(rb"[\d.]+", bytes(data))):
            value = json.dumps(VALUES[rng.integers(len(VALUES))])
            data[slice(*numbers[rng.integers(len(numbers))].span())] = value.encode()
    return bytes(data)


def survives(use, *arguments):
    """Whether it works. It may fail only in the documented ways."""
    with warnings.catch_warnings(action="ignore"):
        try:
            use(*arguments)
        except (OSError, ValueError):
            return False
    return True


@pytest.mark.parametrize("name", LABELS)
def test_damaged_labels(name, tmp_path):
    def read():
        for sample in wv.read_dataset(tmp_path):
            boxes = np.vstack([sample.boxes, sample.ignored])
            assert ((boxes >= 0) & (boxes <= sample.size * 2)).all()
            assert (boxes[:, :2] < boxes[:, 2:]).all()

    Image.fromarray(IMAGE).save(tmp_path / "a.png")
    if name == "data.yaml":
        (tmp_path / "a.txt").write_text(LABELS["a.txt"])
    whole, rng = LABELS[name], np.random.default_rng(0)
    whole = whole if isinstance(whole, bytes) else whole.encode()
    outcomes = []
    for data in (whole, *(damaged(whole, rng) for _ in range(ROUNDS))):
        (tmp_path / name).write_bytes(data)
        outcomes.append(survives(read))
    assert outcomes[0]
    assert not all(outcomes)


def with_other_value(value, rng):
    if not isinstance(value, dict | list) or not value or rng.random() < 0.1:
        return VALUES[rng.integers(len(VALUES))]
    keys = list(value) if isinstance(value, dict) else range(len(value))
    key, value = keys[rng.integers(len(keys))], value.copy()
    value[key] = with_other_value(value[key], rng)
    return value


def with_other_tensor(tensors, rng):
    name = rng.choice(sorted(tensors))
    dtype, shape, raw = tensors[name]
    kind = rng.integers(4)
    if kind == 0:
        shape = rng.permutation([*shape, 1][: len(shape) + rng.integers(2)]).tolist()
    elif kind == 1 and shape and shape[0]:
        rows = int(rng.integers(min(shape[0], 3)))
        shape, raw = [rows, *shape[1:]], raw[: len(raw) // shape[0] * rows]
    else:
        raw = (damaged(raw, rng) + raw)[: len(raw)]
    return {**tensors, name: (dtype, shape, raw)}


def use(kind, data):
    model, points = KINDS[kind].load(data), np.array([[20.0, 20]])
    match kind:
        case "waldboost" | "localizer":
            model.detect(IMAGE)
            json.dumps(model.facts)
        case "vocabulary":
            model.assign(model.centres)
        case "visual-words":
            model(IMAGE)
        case "image-index":
            model.query(IMAGE if model.extractor else wv.search.Words(points, [0]))
        case "shape-model":
            model.search(wv.search.Words(points, [0], (48, 40)))
        case "segmenter":
            model.segment(IMAGE, method="plain")
        case "verifier":
            wv.verify_matches(IMAGE, IMAGE, points, points, [[2, 0]], [[2, 0]], verifier=model)


@pytest.mark.parametrize("kind", KINDS)
def test_damaged_models_with_a_right_checksum(kind):
    whole, rng = (SAVED / f"{kind}.safetensors").read_bytes(), np.random.default_rng(0)
    _, header, tensors = _core.unpack(whole)
    use(kind, whole)
    outcomes = []
    for _ in range(ROUNDS // 3):
        other = json.dumps(with_other_value(json.loads(header), rng))
        for contents in ((other, tensors), (header, with_other_tensor(tensors, rng))):
            outcomes.append(survives(lambda pair: use(kind, _core.pack(kind, *pair)), contents))
        outcomes.append(survives(use, kind, damaged(whole, rng)))
    assert any(outcomes)
    assert not all(outcomes)


def test_yaml_that_expands_without_end_is_refused(tmp_path):
    lines = ["a0: &a0 [x, x]", *(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]" for n in range(1, 60))]
    Path(tmp_path / "data.yaml").write_text("\n".join([*lines, "names: [*a59]"]))
    with pytest.raises(ValueError, match="names must be text"):
        wv.read_dataset(tmp_path)
