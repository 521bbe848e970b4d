import csv
from fractions import Fraction

import numpy as np
import pytest
from PIL import Image
from skimage import data

import waldvision as wv
from support import every_runtime, overlap
from waldvision.data.video import read_video, writing_video

BACKGROUND = Image.fromarray(data.coffee()).resize((320, 240))
FACE = Image.fromarray(data.astronaut()[60:180, 170:280])


def frame(*boxes):
    picture = BACKGROUND.copy()
    for left, top, right, bottom in boxes:
        picture.paste(FACE.resize((right - left, bottom - top)), (left, top))
    return np.asarray(picture)


def path(count):
    return [(20 + 3 * i, 30 + i, 60 + 3 * i + i // 2, 74 + i + i // 2) for i in range(count)]


def test_it_follows_place_and_size_with_few_measurements():
    boxes = path(50)
    results = {
        tuple(one for (one,) in wv.track(map(frame, boxes), boxes[:1])) for _ in every_runtime()
    }
    assert len(results) == 1
    for found, box in zip(results.pop()[1:], boxes[1:], strict=True):
        assert (overlap(found.box, box) > 0.75, found.lost) == (True, False)
        assert found.evaluations < found.windows * found.stages / 3


def test_a_target_that_leaves_is_lost_and_then_found_elsewhere():
    tracker = wv.Tracker(frame(path(1)[0]), path(1)[0])
    last = [tracker.update(frame(box)) for box in path(12)][-1]
    for _ in range(15):
        gone = tracker.update(frame())
        assert (gone.lost, gone.box, gone.confidence < last.confidence) == (True, last.box, True)
    back = tracker.update(frame(box := (240, 170, 285, 219)))
    assert (back.lost, overlap(back.box, box) > 0.6) == (False, True)


def test_a_still_target_does_not_drift(astronaut):
    tracker = wv.Tracker(still := astronaut[:120, :160].copy(), box := (10, 10, 60, 60))
    assert overlap([tracker.update(still) for _ in range(3000)][-1].box, box) > 0.85


def test_several_targets_equal_single_trackers():
    starts = [path(1)[0], (150, 120, 230, 200)]
    frames = [frame(box) for box in path(8)]
    singles = [wv.Tracker(frames[0], box) for box in starts]
    assert list(wv.track(frames, starts))[1:] == [
        [one.update(image) for one in singles] for image in frames[1:]
    ]


@pytest.mark.parametrize(
    ("box", "message"),
    [
        ((400, 0, 450, 50), "outside"),
        ((9, 9, 9, 50), "at least 2"),
        ((50, 50, 20, 20), "left, top"),
        ((0, 0, np.nan, 9), "finite"),
    ],
)
def test_a_bad_box_is_refused(box, message):
    with pytest.raises(ValueError, match=message):
        wv.Tracker(frame(), box)


@pytest.mark.parametrize("box", [(0, 0, 320, 240), (0, 0, 2, 2), (5, 100, 315, 103)])
def test_extreme_boxes_and_flat_frames_work(box):
    tracker = wv.Tracker(frame(), box)
    assert np.isfinite([*tracker.update(frame()).box, *tracker.update(0 * frame()).box]).all()
    with pytest.raises(ValueError, match="unlike the first"):
        tracker.update(frame()[1:])


def test_the_command_line(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with writing_video("in.mp4", Fraction(25)) as append:
        for box in path(10):
            append(frame(box))
    assert (
        run("track", "in.mp4", "--box", "20,30,60,74", "-o", "boxes.csv", "--draw", "out.mp4")[0]
        == 0
    )
    *_, last = rows = list(csv.reader((tmp_path / "boxes.csv").read_text().splitlines()))
    assert len(rows) - 1 == len(list(read_video("out.mp4"))) == 10
    assert overlap(list(map(float, last[-4:])), path(10)[-1]) > 0.75
    assert "write it like" in run("track", "in.mp4", "--box", "1,2,3")[2]
