import json
import pickle

import cv2
import numpy as np
import pytest
from PIL import Image
from skimage import data

import waldvision as wv
from support import every_runtime
from waldvision.matching import Matches, sift_matches, train_verifier


def warped(image, degrees=35, zoom=0.8, size=(500, 460)):
    matrix = cv2.getRotationMatrix2D((250, 230), degrees, zoom)
    return cv2.warpAffine(cv2.GaussianBlur(image, (0, 0), 0.4 / zoom), matrix, size), matrix


def labelled(image, **options):
    other, matrix = warped(image, **options)
    matches = sift_matches(image, other)
    return (
        image,
        other,
        matches,
        np.linalg.norm(matches.x1 @ matrix[:, :2].T + matrix[:, 2] - matches.x2, axis=1) < 3,
    )


@pytest.fixture(scope="module")
def pair(astronaut):
    return labelled(astronaut)


@pytest.mark.parametrize("zoom", [0.8, 0.25])
@pytest.mark.parametrize("with_ratios", [True, False])
def test_the_error_rates_hold_within_a_factor_of_two(astronaut, zoom, with_ratios):
    *images, matches, right = labelled(astronaut, zoom=zoom)
    found = wv.verify_matches(*images, *matches[: 4 + with_ratios])
    assert np.mean(found.accepted[~right]) < 0.1
    assert np.mean(found.accepted[right]) > (0.9 if zoom > 0.5 else 0.7)
    assert found.steps.mean() < 500


def test_regions_follow_the_true_map_at_every_level(astronaut):
    other, matrix = warped(astronaut)
    x1 = np.array([[220.0, 110], [150, 350]])
    frames = 2 * np.array([np.eye(2)] * 2)
    arguments = (
        astronaut,
        other,
        x1,
        x1 @ matrix[:, :2].T + matrix[:, 2],
        frames,
        matrix[:, :2] @ frames,
    )
    results = [
        wv.verify_matches(*arguments, regions=True, false_alarm_rate=1e-4) for _ in every_runtime()
    ]
    assert len({found.scores.tobytes() for found in results}) == 1
    for region, steps in zip(results[0].regions, results[0].steps, strict=True):
        assert len(np.unique(region[:, :2], axis=0)) == len(region) >= steps >= 10
        assert np.median(abs(region[:, :2] @ matrix[:, :2].T + matrix[:, 2] - region[:, 2:])) < 0.1


def test_borders_flat_patches_and_singular_frames_are_rejected(astronaut):
    x, frames = (
        np.array([[-50, 9], [1e30, 0], [511.9, 511.9], *3 * [[220, 110]]]),
        np.array([np.eye(2)] * 6),
    )
    frames[3:] = 0 * np.eye(2), np.ones((2, 2)), 1e8 * np.eye(2)
    for image in (astronaut, np.zeros((600, 600), np.uint8), np.zeros((1, 1), np.uint8)):
        found = wv.verify_matches(astronaut, image, x, x, frames, frames)
        assert (found.accepted.any(), np.isfinite(found.scores).all()) == (False, True)
    assert not wv.verify_matches(
        astronaut, np.zeros((600, 600)), x[3:4], x[3:4], [(2, 0)], [(2, 0)]
    ).accepted[0]
    assert wv.verify_matches(astronaut, astronaut, [], [], [], [], []).accepted.shape == (0,)
    for wrong, message in (
        ({"ratios": [200]}, "from 0 to 1"),
        ({"frames1": [(np.nan, 0)]}, "finite"),
        ({"x2": x}, "x2 must have shape"),
        ({"miss_rate": 0}, "above 0"),
    ):
        with pytest.raises(ValueError, match=message):
            wv.verify_matches(
                astronaut,
                astronaut,
                **{"x1": x[:1], "x2": x[:1], "frames1": [(1, 0)], "frames2": [(1, 0)]} | wrong,
            )


def test_opencvs_objects_are_taken_as_they_are(pair):
    (first, own), (second, other) = (
        cv2.SIFT.create(300).detectAndCompute(image, None) for image in pair[:2]
    )
    for found in (cv2.BFMatcher().knnMatch(own, other, 2), cv2.BFMatcher().match(own, other)):
        matches = Matches.from_opencv(first, second, found)
        accepted = wv.verify_matches(*pair[:2], *matches).accepted
        assert wv.find_affine(*matches.select(accepted)[:2]).inliers.sum() > max(
            100, 0.85 * accepted.sum()
        )


def test_a_verifier_can_be_trained(pair):
    verifier = train_verifier(
        labelled(image, degrees=turn)
        for image, turn in ((data.camera(), 10), (data.coffee(), 99), (data.chelsea(), 200))
    )
    found = wv.verify_matches(*pair[:2], *pair[2], verifier=pickle.loads(pickle.dumps(verifier)))
    assert np.mean(found.accepted == pair[3]) > 0.9


def test_two_photos_are_matched_in_one_command(run, pair, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, image in {
        "a.png": pair[0],
        "b.png": pair[1],
        "flat.png": np.zeros((50, 50), np.uint8),
    }.items():
        Image.fromarray(image).save(name)
    status, out, _ = run("match", "a.png", "b.png", "--model", "affine", "--draw", "out.png")
    assert (status, wv.read_image("out.png").shape) == (0, (512, 1012, 3))
    np.testing.assert_allclose(
        json.loads(out)["matrix"][:2], warped(pair[0])[1], atol=0.5, rtol=0.01
    )
    for names in (("a.png", "flat.png"), ("flat.png", "a.png")):
        status, out, _ = run("match", *names)
        assert (status, json.loads(out)["status"]) == (1, "too_few_points")
    assert "other than the inputs" in run("match", "a.png", "b.png", "--draw", "a.png")[2]
