import runpy

import numpy as np
import pytest

import waldvision as wv


@pytest.fixture(scope="module")
def scoring(shared):
    return runpy.run_path(shared / "faces/evaluate.py")


def rows(found):
    return np.c_[found.boxes[:, :2], found.boxes[:, 2:] - found.boxes[:, :2], found.scores]


@pytest.mark.parametrize(
    ("name", "budget", "least"), [("fddb_dev", 100, 0.84), ("mit_cmu", 10, 0.94)]
)
def test_recall_on_the_benchmarks(face, shared, scoring, name, budget, least):
    data = scoring["TestSet"].load(shared / "faces/test" / name)
    found = scoring["run"](data, lambda image: rows(face.detect(image, threshold=-np.inf)))
    assert scoring["evaluate"](data, found, [budget]).recall[budget] >= least


def test_the_default_threshold_gives_few_false_positives(face, shared, scoring):
    data = scoring["TestSet"].load(shared / "faces/test/fddb_dev")
    result = scoring["evaluate"](data, scoring["run"](data, lambda image: rows(face.detect(image))))
    assert result.false_positives <= 0.1 * len(data.faces)


def test_most_of_scikit_images_face_crops_outscore_its_other_crops(face):
    from skimage.data import lfw_subset

    scores = np.array([face.score(wv.read_image(crop)) for crop in lfw_subset()])
    assert (scores[:100] > scores[100:].max()).mean() > 0.8
