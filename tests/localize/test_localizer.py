import json
import pickle
from itertools import combinations, product

import numpy as np
import pytest

import waldvision as wv
from support import assert_same, clutter, overlap
from toy_data import save, scene, scenes
from waldvision.localize.objectives import BoxProblem, Encoding, Example, Label
from waldvision.localize.scenes import MapScene, WordScene
from waldvision.structured import Expansion


def colors(pixels):
    cells = pixels[: len(pixels) // 4 * 4, : pixels.shape[1] // 4 * 4].reshape(
        len(pixels) // 4, 4, -1, 4, 3
    )
    red = (cells[..., 0] > cells[..., 1].astype(int) + 100).mean((1, 3))
    return np.dstack([red, np.ones_like(red)])


def mixed(seed, count):
    return scenes(seed, count) + scenes(seed + 100, count // 3, ["letter"])


@pytest.fixture(scope="module")
def localizer():
    return wv.train_localizer(mixed(0, 30), words=64)


@pytest.mark.parametrize("kind", ["words", "map", "intersection"])
def test_the_loss_augmented_search_equals_brute_force(kind):
    rng = np.random.default_rng(0)
    for _ in range(20):
        one = (
            MapScene(rng.normal(size=(4, 5, 6)), (5, 4))
            if kind == "map"
            else WordScene(rng.integers(6, size=(7, 10, 2)), 6, 2, np.ones(2))
        )
        boxes = [
            (x0, y0, x1, y1)
            for (x0, x1), (y0, y1) in product(combinations(range(6), 2), combinations(range(5), 2))
        ]
        objects = [boxes[i] for i in rng.choice(len(boxes), rng.integers(3), False)]
        levels = [(1, 1)] if kind == "intersection" else [(1, 1), (3, 2)]
        encoding = Encoding([Example(one, boxes[::9], None)], levels, kind == "intersection", 0.5)
        problem, weights = (
            BoxProblem(encoding, {}),
            rng.normal(size=encoding.size) * rng.choice([0, 0.3, 3]),
        )
        if encoding.kernel:
            weights = Expansion(
                np.array([encoding.vector(one, box) for box in boxes[::30]]),
                weights[:5],
                encoding.kernel,
            )
        truths = [Label(box, np.array(objects, float).reshape(-1, 4)) for box in [*objects, None]]
        for truth in (None, *truths):

            def value(label, truth=truth, weights=weights, problem=problem, one=one):
                return weights @ problem.joint_feature(one, label) + (
                    problem.loss(truth, label) if truth else 0
                )

            assert value(problem.argmax(weights, one, truth)) == pytest.approx(
                max(value(Label(box)) for box in [None, *boxes]), abs=1e-5
            )


def test_several_classes_are_learnt(localizer):
    result = wv.evaluate(localizer, mixed(1, 15))
    assert min(own.average_precision for own in result.classes.values()) > 0.85
    assert min(result.summary()["recall"], result.summary()["precision"]) > 0.75


@pytest.mark.parametrize(
    "options",
    [
        {"objective": "binary"},
        {"kernel": "intersection"},
        {"features": colors},
        {"levels": 1, "context": 0, "C": 1},
    ],
)
def test_each_way_of_training_finds_the_rings(options):
    model = wv.train_localizer(mixed(0, 24), "ring", words=64, **options)
    assert wv.evaluate(pickle.loads(pickle.dumps(model)), mixed(1, 15)).average_precision > 0.8


def test_a_feature_function_must_be_given_again(tmp_path):
    model, image = wv.train_localizer(mixed(0, 9), "ring", features=colors), scenes(1, 1)[0].read()
    model.save(tmp_path / "model")
    assert_same(wv.Localizer.load(tmp_path / "model", colors).detect(image), model.detect(image))
    with pytest.raises(ValueError, match="as features"):
        wv.load_model(tmp_path / "model").detect(image)
    with pytest.raises(ValueError, match="model needs 2"):
        wv.Localizer.load(tmp_path / "model", lambda pixels: pixels[::8, ::8]).detect(image)


def test_bare_crops_give_a_model_that_searches_over_scale():
    from PIL import Image

    rng = np.random.default_rng(0)
    pictures = [
        Image.fromarray(image).crop(np.ravel(boxes).tolist()).resize((48, 60))
        for image, boxes, _ in (scene(rng, ["letter"]) for _ in range(30))
    ]
    crops = [(np.asarray(picture), [[0, 0, 48, 60]]) for picture in pictures]
    model = wv.train_localizer(
        crops + [(clutter(rng, 60, 48, 3) // 2 + 60, []) for _ in range(30)],
        words=64,
        objective="binary",
        mirror=False,
    )
    image, (box,), _ = scene(rng, ["letter"])
    assert overlap(model.detect(image.repeat(3, 0).repeat(3, 1)).boxes[0], 3 * np.array(box)) > 0.5


def test_the_options_of_detect(localizer):
    sample = scenes(2, 1)[0]
    image, (ring, letter) = sample.read(), sample.boxes
    assert_same(localizer.detect(image[..., ::-1], bgr=True), localizer.detect_batch([image])[0])
    near = localizer.detect(image, region=np.add(ring, (-8, -8, 8, 8)))
    assert (near.labels[0], overlap(near.boxes[0], ring) > 0.5) == ("ring", True)
    every = localizer.detect(image, threshold=-np.inf, min_size=20, max_size=32, max_objects=3)
    shorter = (every.boxes[:, 2:] - every.boxes[:, :2]).min(1)
    assert (len(every), shorter.min() >= 20 - 1e-6, shorter.max() <= 32 + 1e-6) == (6, True, True)
    chosen = localizer.detect(
        image, proposals=[ring, letter, (0, 0, 160, 120)], max_objects=1, threshold=-np.inf
    )
    np.testing.assert_array_equal(chosen.boxes[np.argsort(chosen.labels)], [letter, ring])
    assert localizer.detect(np.zeros((1, 1), np.uint8)).boxes.shape == (0, 4)
    weights = localizer.weight_map(image, "ring")
    assert wv.plot.draw_weights(weights, image).size == (160, 120)


def test_the_result_ignores_the_thread_count():
    files = set()
    for threads in (1, 3):
        wv.set_num_threads(threads)
        files.add(wv.train_localizer(mixed(0, 9), "ring", words=32, C=1).to_bytes())
    assert len(files) == 1


def test_the_command_line(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "data", mixed(0, 24))
    status, out, _ = run(
        "train",
        "data",
        "-l",
        "ring",
        "--method",
        "structured",
        "--words",
        64,
        "-o",
        "m",
        "--report",
        "r.html",
    )
    assert (status, list(json.loads(out)["held_out"])) == (0, ["ring"])
    assert "<svg" in (tmp_path / "r.html").read_text()
    assert json.loads(run("evaluate", "data", "-m", "m")[1])["average_precision"] > 0.9
    assert (
        json.loads(run("detect", "data/photo0.png", "-m", "m")[1])["detections"][0]["label"]
        == "ring"
    )
    assert (
        "--stages does not apply"
        in run("train", "data", "--method", "binary", "--stages", 5, "-o", "m")[2]
    )
