import csv
import io
import json
import sys
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

import waldvision as wv
from support import ASTRONAUT_FACE, overlap
from waldvision.data.video import read_video, writing_video


@pytest.fixture
def photos(tmp_path, monkeypatch, astronaut):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "photos" / "more").mkdir(parents=True)
    Image.fromarray(astronaut).save("photos/a.png")
    Image.fromarray(astronaut[:, ::-1]).save("photos/more/a.png")
    Image.new("L", (60, 40)).save("photos/Empty É.JPG")
    (tmp_path / "photos" / "notes.txt").write_text("no image")
    (tmp_path / "photos" / "._a.png").write_text("what macOS leaves behind")
    return tmp_path / "photos"


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def test_a_folder_gives_one_json_line_for_each_image(run, photos, face):
    status, out, err = run("detect", "photos")
    assert (status, err) == (0, "")
    empty, first, mirrored = lines(out)
    assert empty == {"file": "photos/Empty É.JPG", "width": 60, "height": 40, "detections": []}
    assert first["detections"][0]["box"] == face.detect("photos/a.png").boxes[0].round(2).tolist()
    assert mirrored["file"] == "photos/more/a.png"


def test_drawings_show_the_box_and_share_no_name(run, photos, astronaut):
    _, out, _ = run("detect", "photos/a.png", "photos/more/a.png", "--draw", "out/")
    changed = (wv.read_image("out/a.png") != astronaut).any(2)
    left, top, right, bottom = map(int, lines(out)[0]["detections"][0]["box"])
    assert changed[top:bottom, left].all()
    assert not changed[top + 4 : bottom - 4, left + 4 : right - 4].any()
    assert (wv.read_image("out/a-2.png")[400:] == astronaut[400:, ::-1]).all()


def test_drawings_inside_the_input_folder_are_not_read_again(run, photos):
    first = run("detect", "photos", "--draw", "photos/out")
    assert first[0] == 0
    assert (photos / "out/more/a.png").exists()
    assert run("detect", "photos", "--draw", "photos/out") == first


@pytest.mark.parametrize(
    "arguments",
    [
        ("photos", "--draw", "photos"),
        ("photos/a.png", "--draw", "photos"),
        ("photos", "-o", "photos/a.png"),
        ("photos", "--draw", "photos/more"),
    ],
)
def test_inputs_are_never_overwritten(run, photos, arguments):
    before = [path.read_bytes() for path in photos.rglob("a.png")]
    status, out, err = run("detect", *arguments)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert [path.read_bytes() for path in photos.rglob("a.png")] == before


def test_unreadable_files_are_reported_and_the_rest_go_on(run, photos):
    (photos / "b.jpg").write_text("no image")
    (photos / "c.mp4").write_text("no video")
    status, out, err = run("detect", "absent.png", "photos")
    assert (status, len(lines(out))) == (1, 3)
    named = sorted(line.split(": ")[1] for line in err.splitlines())
    assert named == ["absent.png", "photos/b.jpg", "photos/c.mp4"]


def test_a_mistyped_input_leaves_the_earlier_output(run, photos):
    run("detect", "photos", "-o", "boxes")
    status, _, err = run("detect", "fotos", "-o", "boxes")
    assert (status, err) == (1, "waldvision: fotos: No such file or directory\n")
    assert (photos.parent / "boxes").read_text() == run("detect", "photos", "-o", "-")[1] != ""


def test_names_stay_text_in_csv(run, photos):
    name = '=HYPERLINK("x"),\n.png'
    (photos / "a.png").rename(name)
    assert run("detect", name, "-o", "boxes.CSV")[:2] == (0, "")
    (row,) = csv.DictReader(io.StringIO((photos.parent / "boxes.CSV").read_text()))
    assert (row["file"], row["frame"], row["label"]) == (f"'{name}", "", "face")
    box = [float(row[edge]) for edge in ("left", "top", "right", "bottom")]
    assert overlap(box, ASTRONAUT_FACE) > 0.7


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--scale-step", "1"), "scale_step"),
        (("--min-size", "big"), "--min-size"),
        (("--model", "cat"), "neither a file nor a bundled model"),
        (("--model", "photos/notes.txt"), "not a usable waldvision model"),
        (("-o", "absent/boxes.csv"), "absent/boxes.csv: No such"),
        (("-o", "new/"), "is a folder"),
        (("-o", "boxes.xml"), "name a folder"),
        (("--draw", "out.jpg"), "takes a folder"),
        (("--threads", "5000"), "--threads"),
    ],
)
def test_a_mistake_is_one_line(run, photos, arguments, cause):
    status, out, err = run("detect", "photos", *arguments)
    assert status != 0
    assert (out, err.count("\n")) == ("", 1)
    assert cause in err


def test_videos_are_scanned_and_drawn_frame_by_frame(run, photos, astronaut):
    with writing_video("clip.mp4", Fraction(30000, 1001)) as append:
        for frame in range(5):
            append(astronaut[:301, 10 * frame :][:, :400])
    status, out, _ = run("detect", "clip.mp4", "--draw", "out")
    assert status == 0
    for frame, line in enumerate(lines(out)):
        assert line["frame"] == frame
        box = np.add(line["detections"][0]["box"], [10 * frame, 0] * 2)
        assert overlap(box, ASTRONAUT_FACE) > 0.7
    assert frame == 4
    assert [pixels.shape for pixels in read_video("out/clip.mp4")] == [(302, 400, 3)] * 5


def test_a_phone_video_is_turned_upright_and_a_cut_one_is_reported(run, photos, astronaut):
    with av.open("phone.mov", "w", options={"movflags": "faststart"}) as container:
        stream = container.add_stream("mjpeg", rate=25, width=512, height=512, pix_fmt="yuvj420p")
        for _ in range(4):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.rot90(astronaut).copy())))
    data = (photos.parent / "phone.mov").read_bytes()
    upright, clockwise = (
        np.array([*(2**16 * n for n in (a, b, 0, c, d, 0, 0, 0)), 2**30], ">i4").tobytes()
        for a, b, c, d in ((1, 0, 0, 1), (0, 1, -1, 0))
    )
    head, track = data.split(b"tkhd")
    data = head + b"tkhd" + track.replace(upright, clockwise, 1)
    (photos.parent / "phone.mov").write_bytes(data)
    status, out, _ = run("detect", "phone.mov")
    assert status == 0
    assert overlap(lines(out)[3]["detections"][0]["box"], ASTRONAUT_FACE) > 0.7
    (photos.parent / "phone.mov").write_bytes(data[: len(data) // 2])
    status, _, err = run("detect", "phone.mov")
    assert status == 1
    assert "phone.mov" in err


def test_without_the_video_extra_the_cure_is_named(run, photos, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    (photos.parent / "clip.mp4").touch()
    assert "pip install av" in run("detect", "clip.mp4")[2]


def test_info(run, face):
    assert json.loads(run("info")[1])["simd_level"] == wv.simd_level()
    assert json.loads(run("info", "face")[1]) == face.facts
