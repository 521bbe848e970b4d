import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from skimage import data

import waldvision as wv
from support import ASTRONAUT_FACE, assert_same, overlap


def test_finds_the_astronaut_and_nothing_else(face, astronaut):
    found = face.detect(astronaut)
    assert found.labels.tolist() == ["face"]
    assert overlap(found.boxes[0], ASTRONAUT_FACE) > 0.7
    assert 1 < found.evaluations_per_window < 10.84


@pytest.mark.parametrize("name", ["coffee", "brick", "text", "rocket"])
def test_finds_no_face_where_there_is_none(face, name):
    assert len(face.detect(getattr(data, name)())) == 0


@pytest.mark.parametrize("shape", [(1, 1), (23, 500), (500, 1), (100, 100, 3)])
def test_no_hits_is_an_empty_array(face, shape):
    found = face.detect(np.zeros(shape, np.uint8))
    assert (found.boxes.shape, found.scores.shape, found.labels.shape) == ((0, 4), (0,), (0,))


@pytest.mark.parametrize("edge", range(4))
@pytest.mark.parametrize("cut", [0, 6])
def test_faces_at_the_border_are_found(face, astronaut, edge, cut):
    part = [0, 0, 512, 512]
    part[edge] = ASTRONAUT_FACE[edge] + (cut if edge < 2 else -cut)
    image = astronaut[part[1] : part[3], part[0] : part[2]]
    box = face.detect(image).boxes[0]
    assert overlap(box + np.tile(part[:2], 2), ASTRONAUT_FACE) > 0.6
    assert box.min() >= 0
    assert (box[2:] <= image.shape[1::-1]).all()


def test_a_small_min_size_enlarges_the_image(face, astronaut):
    small = Image.fromarray(astronaut).reduce(6)
    assert len(face.detect(small)) == 0
    assert overlap(6 * face.detect(small, min_size=12).boxes[0], ASTRONAUT_FACE) > 0.6


@pytest.mark.parametrize(("least", "most"), [(24, 30), (40, 40), (60, 88), (97, 300)])
def test_size_limits_hold_for_every_box(face, astronaut, least, most):
    options = {"threshold": -np.inf, "group": False, "miss_rate": face.miss_rates[0]}
    boxes = face.detect(astronaut, min_size=least, max_size=most, **options).boxes
    sizes = (boxes[:, 2:] - boxes[:, :2]).min(1)
    assert len(boxes)
    assert least - 1e-9 <= sizes.min() <= sizes.max() <= most + 1e-9


def test_a_face_outside_the_limits_is_not_reported(face, astronaut):
    assert len(face.detect(astronaut, max_size=50)) == 0
    assert len(face.detect(astronaut, min_size=170)) == 0
    assert len(face.detect(astronaut, region=(280, 0, 900, 900))) == 0


def test_boxes_come_best_first_and_the_threshold_only_filters(face, astronaut):
    every = face.detect(astronaut, threshold=-np.inf, group=False)
    assert len(every) > 5
    assert (np.diff(every.scores) <= 0).all()
    least = every.scores[4]
    some = face.detect(astronaut, threshold=least, group=False)
    assert_same(some, every.select(every.scores > least))


def test_a_higher_miss_rate_does_less_work(face, astronaut):
    work = [face.detect(astronaut, miss_rate=rate).evaluations for rate in face.miss_rates]
    assert len(work) >= 4
    assert (np.diff(work) < 0).all()
    between = np.mean(face.miss_rates[:2])
    assert face.detect(astronaut, miss_rate=between).evaluations == work[0]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("scale_step", value) for value in (1, 0.5, np.nan, np.inf, 1.000001)),
        *(("min_size", value) for value in (0, -5, np.nan, np.inf)),
        *(("max_size", value) for value in (0, np.nan)),
        *(("miss_rate", value) for value in (0, 1, np.nan, -1)),
        *(
            ("region", value)
            for value in ((5, 5, 5, 9), (600, 0, 700, 9), (0, 0, np.nan, 9), (1, 2))
        ),
        ("threshold", np.nan),
    ],
)
def test_bad_options_are_named(face, astronaut, name, value):
    with pytest.raises(ValueError, match=name):
        face.detect(astronaut, **{name: value})


def test_images_past_the_limit_are_refused_without_being_touched(face):
    with pytest.raises(ValueError, match="limit of 500000000 pixels"):
        face.detect(np.broadcast_to(np.float32(0), (10**6, 10**6)))
    with pytest.raises(ValueError, match="min_size would enlarge"):
        face.detect(np.zeros((2000, 2000), np.uint8), min_size=1)


def test_coordinates_beyond_16_bits(face, astronaut):
    wide = np.zeros((200, 70_000), np.uint8)
    wide[:, -512:] = astronaut[:200, :, 1]
    box = face.detect(wide, min_size=48).boxes[0]
    assert overlap(box - np.tile([70_000 - 512, 0], 2), ASTRONAUT_FACE) > 0.7


def test_a_batch_equals_single_calls(face, astronaut):
    images = [astronaut[: 150 + 9 * n, n:] for n in range(40)] + [np.tile(astronaut, (4, 4, 1))]
    wv.set_num_threads(2)
    batch = face.detect_batch(iter(images), threshold=-np.inf)
    for image, found in zip(images, batch, strict=True):
        assert_same(found, face.detect(image, threshold=-np.inf))
    assert face.detect_batch([]) == []
    with pytest.raises(TypeError, match="list of images"):
        face.detect_batch(astronaut)
    with pytest.raises(TypeError, match="minsize"):
        face.detect_batch([], minsize=3)


def test_a_crop_can_be_scored(face, astronaut):
    left, top, right, bottom = face.detect(astronaut).boxes[0].round().astype(int)
    crop = astronaut[top:bottom, left:right]
    assert face.score(crop) > 0 > face.score(crop[::-1])
    on, off = face.score(astronaut, [[left, top, right, bottom], [300, 300, 400, 400]])
    assert on > 0 > off
    with pytest.raises(ValueError, match="meet the image"):
        face.score(astronaut, [600, 0, 700, 100])


def test_scoring_a_window_gives_its_score_in_the_scan(face, astronaut):
    window = face.facts["classes"][0]["window"]
    small = np.asarray(Image.fromarray(astronaut).crop((150, 50, 298, 198)).reduce(4))
    side = face.facts["classes"][0]["object"][0]
    best = face.detect(small, min_size=side, max_size=side, group=False).scores[0]
    corners = np.indices((12, 12)).reshape(2, -1).T * 2 - 4 + (window[0] - side) / 2
    assert face.score(small, np.c_[corners, corners + side]).max() == best


def test_a_final_classifier_decides_in_place_of_the_threshold(face, astronaut):
    options = {"group": False, "miss_rate": face.miss_rates[0]}
    every = face.detect(astronaut, threshold=-np.inf, **options)
    seen = []

    def reddish(crops):
        seen.extend(crops)
        return [crop[..., 0].mean() - crop[..., 2].mean() - 30 for crop in crops]

    found = face.detect(astronaut[..., ::-1].copy(), bgr=True, final=reddish, **options)
    assert len(seen) == len(every)
    assert 0 < len(found) < len(every)
    assert found.scores.tolist() == sorted((s for s in reddish(seen[:]) if s > 0), reverse=True)
    with pytest.raises(ValueError, match="one number"):
        face.detect(astronaut, final=lambda crops: [[1, 2]])


def test_many_threads_share_one_detector(face, astronaut):
    images = [astronaut[n:, 2 * n :] for n in range(32)]
    with ThreadPoolExecutor(6) as pool:
        for image, found in zip(images, pool.map(face.detect, images), strict=True):
            assert_same(found, face.detect(image))


def test_detection_releases_the_gil(face, astronaut):
    large, go, ran = np.tile(astronaut, (4, 4, 1)), threading.Event(), []
    other = threading.Thread(target=lambda: (go.wait(), ran.append(True)))
    other.start()
    interval = sys.getswitchinterval()
    # From here on, the other thread runs only if this one lets go.
    sys.setswitchinterval(1000)
    try:
        go.set()
        for _ in range(20):
            if not ran:
                face.detect(large)
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_detects_after_the_parent_used_the_pool(face, astronaut):
    wv.set_num_threads(3)
    expected = face.detect(astronaut)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        for found in pool.map_async(face.detect, [astronaut] * 4).get(timeout=60):
            assert_same(found, expected)


def test_pickle(face, astronaut):
    assert_same(pickle.loads(pickle.dumps(face)).detect(astronaut), face.detect(astronaut))


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("WALDVISION_SIMD", "scalar", '"simd_level": "scalar"'),
        ("WALDVISION_NUM_THREADS", "7", '"threads": 7'),
        ("WALDVISION_SIMD", "mmx", "WALDVISION_SIMD must be one of"),
        ("WALDVISION_NUM_THREADS", "0", "WALDVISION_NUM_THREADS must be a whole number"),
    ],
)
def test_environment_variables(name, value, expected):
    command = [sys.executable, "-m", "waldvision", "info"]
    done = subprocess.run(command, env={**os.environ, name: value}, capture_output=True, text=True)
    assert expected in done.stdout + done.stderr
    assert (done.returncode == 0) == expected.startswith('"')
