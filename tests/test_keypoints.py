import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import waldvision as wv
from support import clutter, every_runtime
from waldvision.keypoints import Keypoints, agreement, hessian_laplace, kadir_brady, repeatability


@pytest.mark.parametrize("radius", [3, 5, 8, 13, 21])
@pytest.mark.parametrize("inside", [30, 220])
def test_a_disc_responds_at_its_radius_over_root_two(radius, inside):
    distances = np.hypot(*(np.indices((140, 160)) - np.reshape([70.3, 81.6], (2, 1, 1))))
    image = 125 + (inside - 125) * (radius + 0.5 - distances).clip(0, 1)
    x, y, scale = hessian_laplace(image.astype(np.uint8)).points[0]
    assert (x, y) == pytest.approx((81.6, 70.3), abs=0.05 * radius)
    assert scale / 3 == pytest.approx(radius / 2**0.5, rel=0.08)


def test_kadir_brady_equals_a_plain_reference():
    image, radii = clutter(np.random.default_rng(0), 80, 140)[..., 0], np.arange(3, 34)
    squares = np.square(np.mgrid[-33:34, -33:34]).sum(0)
    discs = np.array([squares <= radius**2 for radius in radii]).reshape(len(radii), -1)
    candidates = []
    for y, x in np.ndindex(80 - 66, 140 - 66):
        shares = (
            discs
            @ np.eye(16)[image[y : y + 67, x : x + 67].ravel() // 16]
            / discs.sum(1, keepdims=True)
        )
        entropy = -(shares * np.log2(shares.clip(1e-99))).sum(1)
        change = np.r_[np.nan, abs(np.diff(shares, axis=0)).sum(1)] * radii**2 / (2 * radii - 1)
        for i in range(2, len(radii) - 1):
            if (
                entropy[i] > max(entropy[i - 1], entropy[i + 1])
                and (weight := change[i - 1 : i + 2].mean()) > 0.5
            ):
                candidates.append((entropy[i] * weight, x + 33, y + 33, radii[i]))
    kept = []
    for one in sorted(candidates, reverse=True):
        kept += [one] * all(np.hypot(one[1] - x, one[2] - y) > radius for _, x, y, radius in kept)
    for _ in every_runtime():
        found = kadir_brady(image)
        np.testing.assert_allclose(np.c_[found.scores, found.points], kept, rtol=1e-4)


@pytest.mark.parametrize("detect", [hessian_laplace, kadir_brady])
def test_small_and_flat_images_have_no_regions(detect):
    for shape in [(1, 1), (2, 500), (500, 3), (9, 9), (90, 90, 3)]:
        assert detect(np.full(shape, 7, np.uint8)).boxes.shape == (0, 4)


def discs(*rows):
    return Keypoints(np.array(rows, float).reshape(-1, 3), np.ones(len(rows)))


@pytest.mark.parametrize(
    ("other", "same"),
    [((100, 100, 5.15), 1), ((100, 100, 5.2), 0), ((111.6, 100, 4), 1), ((100, 112.1, 4), 0)],
)
def test_regions_correspond_up_to_an_overlap_error_of_two_fifths(other, same):
    assert agreement(discs((100, 100, 4)), discs(other, other)) == same


def test_repeatability_maps_shapes_and_counts_only_the_shared_view():
    first = discs((50, 50, 4), (50, 50, 4), (150, 50, 4), (2, 80, 4))
    result = repeatability(
        first, discs((100, 100, 8), (30, 30, 8)), np.diag([2, 2, 1]), (200, 200), (200, 200)
    )
    assert (result.correspondences, result.counts, result.share) == (1, (2, 2), 0.5)
    assert (
        repeatability(
            first, discs((100, 25, 4)), np.diag([2, 0.5, 1]), (200, 200), (200, 200)
        ).share
        == 0
    )
    assert repeatability(discs(), first, np.eye(3), (9, 9), (9, 9)).share == 0


def test_hessian_laplace_repeats_under_rotation_and_converts_to_opencv():
    image = data.camera()
    found, turned = (
        hessian_laplace(one).select(slice(300))
        for one in (image, ndimage.rotate(image, 30, reshape=False))
    )
    matrix = np.eye(3)
    matrix[:2, :2] = [[np.sqrt(0.75), 0.5], [-0.5, np.sqrt(0.75)]]
    matrix[:2, 2] = 255.5 - matrix[:2, :2] @ (255.5, 255.5)
    assert repeatability(found, turned, matrix, (512, 512), (512, 512)).share > 0.75
    point = found.to_opencv()[0]
    assert (*point.pt, point.size / 2) == pytest.approx(found.points[0])


@pytest.mark.parametrize(
    ("name", "teacher", "least"),
    [("hessian-laplace", hessian_laplace, 0.7), ("kadir-brady", kadir_brady, 0.45)],
)
def test_the_bundled_emulators_follow_their_teachers(name, teacher, least, astronaut):
    exact = teacher(astronaut)
    found = wv.Detector.pretrained(name).detect(astronaut, clip=False, threshold=-np.inf)
    assert agreement(exact, Keypoints.of(found).select(slice(int(1.5 * len(exact))))) > least
