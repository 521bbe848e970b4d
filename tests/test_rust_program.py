import io
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

import waldvision as wv
from support import ROOT
from toy_data import scenes


@pytest.mark.skipif(not shutil.which("cargo"), reason="needs cargo")
def test_a_rust_program_gets_the_boxes_of_a_model_trained_in_python(tmp_path):
    model, image = tmp_path / "model.safetensors", tmp_path / "image.pgm"
    detector = wv.train_detector(scenes(0, 30), color=False, stages=80)
    detector.save(model)
    Image.fromarray(np.hstack([one.read() for one in scenes(1, 4)])).convert("L").save(image)
    command = "cargo run --quiet --release --locked --package waldvision --example detect"
    done = subprocess.run(
        [*command.split(), model, image], cwd=ROOT, check=True, stdout=subprocess.PIPE
    )
    found = detector.detect(image)
    assert len(found) >= 6
    np.testing.assert_array_equal(
        np.loadtxt(io.BytesIO(done.stdout)), np.c_[found.boxes, found.scores]
    )
