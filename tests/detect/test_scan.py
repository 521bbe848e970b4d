import numpy as np
import pytest

import scan_reference
import waldvision as wv
from support import assert_same, clutter, every_runtime
from waldvision.boost.source import Stage
from waldvision.detect.cascade import Cascade, ObjectClass, build_model


def random_fern(rng, window, color):
    usable = [plane for plane in range(23) if color or plane not in (4, 5, 20, 21)]

    def probe(plane):
        room = np.array(window) // 2 - scan_reference.REACH[plane]
        return [plane, *rng.integers(room)]

    tests = []
    for plane in rng.choice(usable, 4):
        other = plane if rng.random() < 0.8 else rng.choice(usable)
        tests += [*probe(plane), *probe(other), rng.integers(8)]
    return bytes(tests)


def random_cascade(rng, label, color, length):
    window = tuple((2 * rng.integers(4, 21, 2)).tolist())
    size = tuple((np.array(window) * rng.uniform(0.7, 1, 2)).tolist())
    spec = ObjectClass(
        label=label,
        window=window,
        object=size,
        min_size=min(size) * rng.uniform(0.8, 1.5),
        overhang=rng.uniform(0, 0.3),
        support=0.5,
    )
    stages = []
    for index in range(length):
        outputs = rng.integers(-40, 41, 16)
        # A few percent leave at each of the first stages, and some at every later one.
        outputs[0], least = 0, -12 * np.sqrt(index) // 1
        stages.append(
            Stage(random_fern(rng, window, color), outputs.astype(np.int8), least, np.inf)
        )
    ferns = [random_fern(rng, window, color) for _ in range(5)]
    return Cascade(spec, {0.1: stages}, ferns, rng.integers(-30, 30, (5, 4, 16)))


def assert_equals_reference(detector, image, region, grouped):
    left, top, right, bottom = region
    boxes, scores, labels, *work = scan_reference.detect(
        detector.to_bytes(), image[top:bottom, left:right], grouped=grouped
    )
    results = [
        detector.detect(image, region=region, threshold=-np.inf, group=grouped, clip=False)
        for _ in every_runtime()
    ]
    found = results[0]
    assert [found.windows, found.evaluations] == work
    np.testing.assert_allclose(found.scores, scores, rtol=0, atol=1e-12)
    np.testing.assert_allclose(found.boxes, boxes + np.tile([left, top], 2), rtol=0, atol=1e-9)
    assert found.labels.tolist() == labels
    for other in results:
        assert_same(other, found)
    return len(found)


def test_random_models_equal_the_reference_on_random_sizes_and_strides():
    compared = 0
    for seed in range(24):
        rng = np.random.default_rng(seed)
        color = bool(seed % 2)
        lengths = [(3,), (70, 20), (600,)][seed % 3]
        cascades = [random_cascade(rng, f"class {n}", color, n) for n in lengths]
        model = build_model(cascades, color=color, scale_step=rng.uniform(1.2, 1.7), miss_rate=0.1)
        (width, height), (left, top) = rng.integers(12, 130, 2), rng.integers(0, 9, 2)
        image = clutter(rng, top + height + 3, left + width + rng.integers(70), rng.choice([1, 3]))
        region = (left, top, left + width, top + height)
        compared += assert_equals_reference(wv.Detector(model), image, region, seed % 4 == 3)
    assert compared > 1000


@pytest.mark.parametrize("shape", [(50, 1700), (3400, 50), (420, 750)])
def test_tiles_leave_no_seams(shape):
    rng = np.random.default_rng(1)
    model = build_model(
        [random_cascade(rng, "a", True, 60)], color=True, scale_step=3, miss_rate=0.1
    )
    image = clutter(rng, *shape, 3)
    assert assert_equals_reference(wv.Detector(model), image, (0, 0, *shape[::-1]), False) > 0


def test_the_face_model_equals_the_reference(face, astronaut):
    assert assert_equals_reference(face, astronaut, (150, 50, 297, 189), True) > 0


def test_scores_saturate_and_do_not_wrap():
    spec = ObjectClass(label="a", window=(8, 8), object=(8, 8), min_size=8, overhang=0)
    stage = Stage(bytes(28), np.full(16, 127, np.int8), -np.inf, np.inf)
    model = build_model([Cascade(spec, {0: [stage] * 300})], color=False, scale_step=2, miss_rate=0)
    for _ in every_runtime():
        assert wv.Detector(model).detect(np.zeros((8, 8))).scores.tolist() == [32767 / 64]
