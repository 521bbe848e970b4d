import json

import numpy as np
import pytest
from PIL import Image

import waldvision as wv
from support import ASTRONAUT_FACE, clutter, every_runtime
from toy_data import scenes
from waldvision.boxes import overlaps


@pytest.mark.parametrize("mode", ["fast", "quality"])
def test_objects_get_boxes_that_are_unique_and_repeatable(mode):
    sample = scenes(0, 1)[0]
    boxes = wv.selective_search(sample.read(), mode=mode)
    assert overlaps(sample.boxes, boxes[:100]).max(1).min() > 0.6
    assert len(np.unique(boxes, axis=0)) == len(boxes)
    for _ in every_runtime():
        np.testing.assert_array_equal(wv.selective_search(sample.read(), mode=mode), boxes)


@pytest.mark.parametrize("shape", [(1, 1, 3), (2, 3, 1), (1, 900, 3), (3000, 5, 4), (700, 900, 1)])
def test_odd_images_give_boxes_inside_them(shape):
    whole = [0, 0, shape[1], shape[0]]
    boxes = wv.selective_search(clutter(np.random.default_rng(0), *shape))
    assert whole in boxes.tolist()
    assert (
        (boxes[:, :2] >= 0).all()
        & (boxes[:, 2:] > boxes[:, :2]).all()
        & (boxes[:, 2:] <= whole[2:]).all()
    )
    assert wv.selective_search(np.full(shape, 99, np.uint8), mode="quality").tolist() == [whole]


def test_the_command_goes_on_after_a_bad_file(run, astronaut, tmp_path):
    Image.fromarray(astronaut).save(tmp_path / "b.png")
    (tmp_path / "a.png").write_text("no image")
    status, out, err = run("propose", tmp_path, "--top", 500)
    boxes = np.array(json.loads(out)["boxes"])
    assert (status, len(boxes), "a.png" in err) == (1, 500, True)
    assert overlaps(np.array([ASTRONAUT_FACE]), boxes).max() > 0.5
