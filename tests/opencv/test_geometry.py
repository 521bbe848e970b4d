import numpy as np
import pytest

from two_views import K1, K2, errors, flatten, lift, views
from waldvision import opencv

cv2 = pytest.importorskip("cv2")
SECOND_AS_FIRST = K1 @ np.linalg.inv(K2)


def test_constants_are_opencvs():
    names = [name for name in dir(opencv) if name.isupper()]
    assert len(names) > 10
    assert [getattr(opencv, name) for name in names] == [getattr(cv2, name) for name in names]


@pytest.mark.parametrize(
    ("name", "model", "args", "options"),
    [
        ("findHomography", "homography", (cv2.RANSAC, 4.0), {}),
        ("findHomography", "homography", (), {"method": cv2.USAC_PROSAC, "maxIters": 500}),
        ("findFundamentalMat", "fundamental", (), {}),
        ("findFundamentalMat", "fundamental", (cv2.USAC_MAGSAC, 2.0, 0.999, 5000), {}),
        ("estimateAffine2D", "affine", (), {"ransacReprojThreshold": 4}),
        ("estimateAffinePartial2D", "similarity", (None, cv2.RANSAC), {}),
        ("findEssentialMat", "essential", (K1, cv2.RANSAC, 0.999, 2.0), {}),
        ("findEssentialMat", "essential", (), {"focal": 705, "pp": (320, 240), "threshold": 2}),
        ("findEssentialMat", "essential", (K1, None, K1, np.zeros(5), cv2.RANSAC, 0.999, 2.0), {}),
    ],
)
def test_calls_and_results_are_like_opencvs(name, model, args, options):
    pair = views(model, 200, 60, noise=0.1)
    x2 = flatten(lift(pair.x2) @ SECOND_AS_FIRST.T) if model == "essential" else pair.x2
    points = [x[:, None].astype(np.float32) for x in (pair.x1, x2)]
    ours, theirs = (getattr(module, name)(*points, *args, **options) for module in (opencv, cv2))
    assert [(x.shape, x.dtype) for x in ours] == [(x.shape, x.dtype) for x in theirs]
    assert (ours[1] == theirs[1]).mean() > 0.95
    matrix = np.vstack([ours[0], [0, 0, 1]])[:3]
    assert errors(model, matrix, *pair.exact).mean() < 0.5


def test_the_default_homography_method_keeps_noisy_matches():
    pair = views("homography", 50, noise=3)
    matrix, mask = opencv.findHomography(pair.x1, pair.x2)
    assert mask.all()
    assert errors("homography", matrix, *pair.exact).mean() < 3


def test_failure_gives_none_and_an_empty_mask():
    matrix, mask = opencv.findHomography(np.ones((9, 2)), np.ones((9, 2)), opencv.RANSAC)
    assert (matrix, mask.tolist()) == (None, [[0]] * 9)
    with pytest.raises(ValueError, match="undistort"):
        opencv.findEssentialMat(np.ones((9, 2)), np.ones((9, 2)), K1, [0.1, 0, 0, 0], K2, None)
