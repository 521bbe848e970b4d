import json
import shlex
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import waldvision as wv
from toy_data import scenes
from waldvision.emulation.teachers import Program


def red_things(image):
    parts = ndimage.find_objects(ndimage.label(image[..., 0] > image[..., 1].astype(int) + 150)[0])
    return [(x.start, y.start, x.stop, y.stop) for y, x in parts]


def photos(seed, count):
    return [sample.read() for sample in scenes(seed, count)]


def test_an_emulator_agrees_with_its_teacher_and_answers_are_cached(tmp_path):
    asked = []

    def teacher(image):
        asked.append(1)
        return red_things(image)

    emulator = wv.emulate(teacher, photos(0, 24), cache=tmp_path, stages=60)
    assert (
        wv.evaluate(
            emulator, [(image, red_things(image)) for image in photos(1, 15)]
        ).average_precision
        > 0.9
    )
    record = emulator.facts["info"]["emulation"]
    assert (record["images"] >= 4, record["agreement"], record["speed_up"] > 0) == (True, 1, True)
    wv.emulate(teacher, photos(0, 24), cache=tmp_path, stages=1)
    assert len(asked) == 24 + 1
    with pytest.raises(ValueError, match="another teacher's answers"):
        wv.emulate(lambda _: [(0, 0, 9, 9)], photos(0, 24), cache=tmp_path)


@pytest.mark.parametrize(
    ("teacher", "message"),
    [
        (lambda _: 1 / 0, "failed on image 0: division"),
        (lambda _: [(50, 50, 20, 20)], r"not \(x, y, width"),
        (lambda _: [1, 2, 3], r"shape \(N, 4\)"),
        (lambda _: [], "found boxes in 0 of 3"),
    ],
)
def test_a_failing_teacher_is_named(teacher, message):
    with pytest.raises(ValueError, match=message):
        wv.emulate(teacher, photos(0, 3))


def test_the_command_line_takes_a_program_or_a_cascade(run, tmp_path, monkeypatch, astronaut):
    monkeypatch.chdir(tmp_path)
    Path("rings").mkdir()
    for index, sample in enumerate(scenes(0, 12)):
        Image.fromarray(sample.read()).save(path := Path(f"rings/-a $b {index}.png"))
        path.with_suffix(".txt").write_text("\n{}, {} {}\t{} 0.9\r\n".format(*sample.boxes[0]))
    program = shlex.join(
        [sys.executable, "-c", "import sys; print(open(sys.argv[1][:-3] + 'txt').read())"]
    )
    status, out, _ = run("emulate", "rings", "--program", program, "--stages", 40, "-o", "m")
    assert (status, json.loads(out)["agreement"] > 0.5) == (0, True)
    Path("rings/-a $b 3.txt").unlink()
    assert (
        "b 3.png: it exited with 1"
        in run("emulate", "rings", "--program", program, "-o", "other")[2]
    )

    Path("faces").mkdir()
    for index in range(8):
        Image.fromarray(np.roll(astronaut[:300, :400], 11 * index, 1)).save(f"faces/{index}.png")
    cascade = Path(cv2.data.haarcascades, "haarcascade_frontalface_alt2.xml")
    assert (
        json.loads(run("emulate", "faces", "--teacher", cascade, "--stages", 40, "-o", "f")[1])[
            "agreement"
        ]
        > 0.5
    )


@pytest.mark.parametrize(
    "line",
    [
        "5.5 6 70 80",
        "5.5,6,70,80,0.9",
        "5.5, 6, 70, 80",
        "5,5;6;70;80",
        "5,5 6 70 80",
        "5.5\t6\t70\t80",
    ],
)
def test_a_programs_line_may_have_any_separator(line, tmp_path):
    program = Program([sys.executable, "-c", f"print({line!r})"])
    assert program.boxes(tmp_path) == [[5.5, 6, 70, 80]]
