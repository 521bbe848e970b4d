import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import waldvision as wv
from support import clutter, every_runtime, overlap
from toy_training import RECIPE, examples, paste_rings
from waldvision.detect.cascade import build_model
from waldvision.detect.negatives import Miner, Mining, Scene
from waldvision.detect.training import CascadeTraining


def train(seed=0):
    training = CascadeTraining(examples(1), examples(2), RECIPE, seed=seed)
    for _ in training:
        pass
    return training


def as_detector(training):
    model = build_model([training.cascade()], color=False, scale_step=1.2, miss_rate=0.1)
    return wv.Detector(model)


@pytest.fixture(scope="module")
def trained():
    return train()


def test_a_trained_detector_finds_unseen_objects_with_tight_boxes(trained):
    detector, rng, overlaps = as_detector(trained), np.random.default_rng(3), []
    for _ in range(30):
        image, side = clutter(rng, 140, 140), rng.integers(18, 60)
        box = np.tile(rng.integers(0, 80, 2), 2) + np.array([0, 0, side, side])
        paste_rings(image, box, rng)
        overlaps += [overlap(best, box) for best in detector.detect(image).boxes[:1]]
    assert np.sum(np.array(overlaps) > 0.5) >= 28
    assert np.median(overlaps) > 0.88


def test_misses_on_unseen_objects_stay_under_each_rate(trained):
    source = CascadeTraining(examples(4), examples(5), RECIPE).source
    patches, _, _ = source.render(4000, [], RECIPE.jitter, held_out=False)
    model = build_model([trained.cascade()], color=False, scale_step=1.2, miss_rate=0.1)
    misses = [1 - model.classify(patches, 0, rate)[0].mean() for rate in (0.02, 0.1)]
    assert misses[0] <= 0.02 < misses[1] <= 0.1


def test_a_seed_gives_one_model_at_every_level_and_thread_count(trained):
    expected = as_detector(trained).to_bytes()
    for level, threads in every_runtime():
        if (threads == 1) == (level != "avx2"):
            assert as_detector(train()).to_bytes() == expected
    assert as_detector(train(seed=1)).to_bytes() != expected


def test_mined_windows_survive_the_stages_with_the_scores_given(trained):
    stages = trained.cascade().stages[0.1][:5]
    patches, scores = trained.source.draw(500, stages, positive=False, held_out=False)
    survived, again = trained.source.model(stages).classify(patches, 0, None)
    assert len(patches) > 250
    assert survived.all()
    np.testing.assert_array_equal(scores, again)


@pytest.mark.parametrize("kind", ["objects", "ignored"])
def test_mining_keeps_off_the_objects_in_every_view(trained, kind):
    rng, model = np.random.default_rng(0), trained.source.model(trained.cascade().stages[0.1])
    image, box = np.full((70, 150, 1), 128, np.uint8), np.array([10, 6, 42, 38])
    paste_rings(image, box, rng)
    settings = Mining(smallest=(16, 20), passes=20)
    best = [
        Miner([scene], settings, rng).mine(model, 2000, 256)[1].max(initial=0)
        for scene in (Scene(image), Scene(image, **{kind: box[None].astype(float)}))
    ]
    assert best[1] < best[0] / 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_ctrl_c_stops_training():
    script = Path(__file__).parents[1] / "toy_training.py"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, script], **pipes) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in process.communicate(timeout=30)[1]
