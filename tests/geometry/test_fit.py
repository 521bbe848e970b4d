import _thread
import pickle
import runpy
import threading

import numpy as np
import pytest
from scipy.stats import binom

import waldvision as wv
from support import every_runtime
from two_views import EPIPOLAR, K1, K2, SAMPLE_SIZES, errors, find, flatten, lift, views

every_model = pytest.mark.parametrize("model", SAMPLE_SIZES)
epipolar = pytest.mark.parametrize("model", EPIPOLAR)


def same(a, b):
    return all(np.array_equal(value, vars(b)[key]) for key, value in vars(a).items())


@every_model
@pytest.mark.parametrize("verification", ["wald", "plain", 1, 2])
def test_the_model_is_found_and_the_mask_is_exactly_its_inliers(model, verification):
    for seed in range(5):
        pair = views(model, 200, 250, seed=seed)
        fit = pair.find(threshold=1.5, verification=verification, seed=seed)
        assert (fit.status, pair.error(fit) < 0.2, fit.confidence >= 0.999) == ("found", True, True)
        assert np.array_equal(fit.inliers, errors(model, fit.matrix, pair.x1, pair.x2) < 1.5)


@every_model
def test_exact_matches_give_the_exact_model_at_every_level(model):
    pair = views(model, 100, 50, noise=0)
    for _ in every_runtime():
        assert pair.error(pair.find()) < 1e-3


def test_matrices_meet_their_constraints():
    similarity, affine, homography, fundamental = (
        views(model, 80, 40).find().matrix for model in list(SAMPLE_SIZES)[:4]
    )
    assert affine[2].tolist() == similarity[2].tolist() == [0, 0, 1]
    assert similarity[0, :2] == pytest.approx(similarity[1, 1::-1] * [1, -1], abs=1e-12)
    assert homography[2, 2] == 1
    assert np.linalg.svd(fundamental)[1][2] < 1e-14


def test_the_pose_of_two_different_cameras_has_the_scene_in_front():
    for seed in range(30):
        pair = views("essential", 100, 60, seed=seed)
        fit = pair.find()
        assert np.linalg.svd(fit.matrix)[1] == pytest.approx([1, 1, 0], abs=1e-9)
        assert np.allclose(fit.R @ fit.R.T, np.eye(3))
        assert np.allclose(fit.matrix, np.cross(fit.t, fit.R.T).T)
        assert abs(fit.R - pair.R).max() < 0.01
        assert abs(fit.t - pair.t).max() < 0.05


@every_model
def test_a_minimal_set_gives_one_matrix_and_less_gives_none(model):
    for seed in range(40):
        pair = views(model, SAMPLE_SIZES[model], noise=0, seed=seed)
        fit = pair.find()
        assert (fit.matrix.shape, fit.inliers.all()) == ((3, 3), True)
    for count in (0, SAMPLE_SIZES[model] - 1):
        fit = find(model, pair.x1[:count].tolist(), pair.x2[:count].tolist())
        assert (fit.status, fit.matrix, fit.inliers.tolist()) == (
            "too_few_points",
            None,
            [False] * count,
        )


@every_model
@pytest.mark.parametrize(("count", "seeds"), [(50, 100), (1000, 20), (100_000, 2)])
def test_pure_noise_gives_no_model(model, count, seeds):
    ranks = [None, np.arange(count)]
    fits = [
        views(model, 0, count, seed=seed).find(distances=ranks[seed % 2]) for seed in range(seeds)
    ]
    assert sum(fit.status != "no_consensus" for fit in fits) <= seeds // 100


@every_model
def test_clustered_noise_gives_no_model(model):
    rng = np.random.default_rng(0)
    for _ in range(10):
        x1, x2 = (
            rng.normal(rng.uniform(0, 500, (4, 2))[rng.integers(4, size=400)], 25) for _ in "12"
        )
        assert find(model, x1, x2).matrix is None


@pytest.mark.parametrize("model", list(SAMPLE_SIZES)[1:])
@pytest.mark.parametrize(("noise", "outliers"), [(0, 0), (0.3, 0), (0, 40), (0.3, 40)])
def test_collinear_points_are_degenerate(model, noise, outliers):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        line = rng.uniform(0, 600, (100, 1)) * [1, 0.5]
        x1, x2 = (
            np.vstack([rng.normal(x, noise), rng.uniform(0, 600, (outliers, 2))])
            for x in (line, 1.2 * line[:, ::-1] + 20)
        )
        fit = find(model, x1, x2)
        assert (fit.matrix, fit.inliers.any()) == (None, False)
        assert fit.status == "degenerate" or outliers


@every_model
def test_repeated_points_are_degenerate(model):
    pair, rows = views(model, 50), np.arange(60) % (SAMPLE_SIZES[model] - 1)
    assert find(model, pair.x1[rows], pair.x2[rows]).status == "degenerate"
    assert find(model, pair.x1, 0 * pair.x2).status == "degenerate"


@every_model
@pytest.mark.parametrize("side", ["x1", "x2"])
@pytest.mark.parametrize("spread", [0, 0.3])
def test_a_point_shared_by_most_matches_attracts_no_model(model, side, spread):
    for seed in range(5):
        pair = views(model, 120, 180, seed=seed)
        getattr(pair, side)[120:] = np.random.default_rng(seed).normal(200, spread, (180, 2))
        assert pair.error(pair.find()) < 0.5


@epipolar
def test_a_dominant_plane_does_not_hide_the_epipole(model):
    for seed in range(20):
        pair = views(model, 500, 200, on_plane=485, seed=seed)
        fit = pair.find(seed=seed)
        assert (fit.status, pair.error(fit, slice(485, None)) < 1) == ("found", True)


@epipolar
@pytest.mark.parametrize("scene", [{"on_plane": 200}, {"baseline": 0}, {"baseline": 1e-3}])
@pytest.mark.parametrize(("noise", "outliers"), [(0, 0), (0.3, 0), (0.5, 100)])
def test_a_plane_or_a_rotation_is_flagged_with_its_homography(model, scene, noise, outliers):
    pairs = [views(model, 200, outliers, noise=noise, seed=seed, **scene) for seed in range(40)]
    fits = [(pair, pair.find()) for pair in pairs]
    assert all(pair.error(fit) < 0.5 for pair, fit in fits)
    # It is a statistical test: about once in a hundred, outliers line up as if off the plane.
    flagged = [(pair, fit) for pair, fit in fits if fit.status == "planar"]
    assert len(flagged) >= 38
    for pair, fit in flagged:
        assert errors("homography", fit.homography, *pair.exact).mean() < 0.5
        if model == "essential" and "baseline" in scene:
            assert abs(fit.R - pair.R).max() < 0.01


def test_identical_views_are_planar():
    x = views("fundamental", 100).x1
    for fit in (wv.find_fundamental(x, x), wv.find_essential(x, x, K1)):
        assert (fit.status, fit.inliers.all()) == ("planar", True)
        assert np.allclose(flatten(lift(x) @ fit.homography.T), x, atol=1e-2)
    assert np.allclose(fit.R, np.eye(3), atol=1e-3)


@pytest.mark.parametrize("model", list(SAMPLE_SIZES)[:4])
@pytest.mark.parametrize(("scale", "offset"), [(1, 1e7), (1e-6, 0), (1e6, -1e9)])
def test_units_and_offsets_cost_no_accuracy(model, scale, offset):
    pair = views(model, 200, 200)
    fit = find(model, scale * pair.x1 + offset, scale * pair.x2 + offset, threshold=1.5 * scale)
    error = errors(model, fit.matrix, *(scale * x + offset for x in pair.exact)).mean() / scale
    assert error == pytest.approx(pair.error(pair.find(threshold=1.5)), abs=0.01)


@every_model
def test_wild_outliers_do_no_harm(model):
    pair = views(model, 100, 40)
    pair.x1[-2:], pair.x2[-4:-1] = 1e12, [-1e300, 1e30]
    assert pair.error(pair.find()) < 0.3


@every_model
@pytest.mark.parametrize("verification", ["wald", 1])
def test_failures_stay_within_the_confidence(model, verification):
    # Few inliers, so that the search outlasts its first round, and the stopping rule decides.
    inliers = round(300 * 0.002 ** (1 / SAMPLE_SIZES[model]))
    pairs = [views(model, inliers, 300 - inliers, noise=0.1, seed=seed) for seed in range(200)]
    # A rival with fewer inliers is there to be settled for.
    for seed, pair in enumerate(pairs):
        rival = views(model, inliers * 3 // 4, noise=0.1, seed=1000 + seed)
        pair.x1[-len(rival.x1) :], pair.x2[-len(rival.x2) :] = rival.x1, rival.x2
    fits = [
        pair.find(confidence=0.9, seed=seed, verification=verification)
        for seed, pair in enumerate(pairs)
    ]
    assert sum(pair.error(fit) > 1 for pair, fit in zip(pairs, fits, strict=True)) <= binom.ppf(
        0.975, 200, 0.1
    )


@every_model
def test_walds_test_saves_point_checks(model):
    pair = views(model, 800, 1200)
    plain, wald = (
        pair.find(verification=name, max_iterations=2000, confidence=1)
        for name in ("plain", "wald")
    )
    assert plain.point_checks > 1900 * plain.models
    assert wald.point_checks / wald.models < 2000 / 4


def test_distances_find_what_uniform_samples_miss_and_cannot_hide_a_model():
    pair = views("homography", 40, 1960)
    ranks = np.random.default_rng(0).random(2000) - 0.8 * (np.arange(2000) < 40)
    assert pair.error(pair.find(max_iterations=2000)) > 1
    assert pair.error(pair.find(max_iterations=2000, distances=ranks)) < 0.5
    pair, rival = views("homography", 600, 400), views("homography", 300, seed=1)
    pair.x1[-300:], pair.x2[-300:] = rival.x1, rival.x2
    assert pair.error(pair.find(distances=-np.arange(1000))) < 0.5


def test_limits_keep_the_best_model_and_tell_the_confidence():
    pair = views("homography", 100, 400)
    fit = pair.find(max_iterations=1001)
    assert (fit.status, fit.samples, pair.error(fit) < 0.5) == ("limit_reached", 1001, True)
    assert 0.5 < fit.confidence < 1 - (1 - 0.2**4) ** 1001
    fit = pair.find(confidence=1, max_iterations=10**15, time_limit=0.2)
    assert (fit.status, pair.error(fit) < 0.5) == ("limit_reached", True)
    assert pair.find(time_limit=0).samples <= 32
    assert pair.find(confidence=0).samples < 200
    assert views("homography", 100).find(confidence=1).status == "found"


def test_ctrl_c_ends_an_endless_search():
    pair = views("fundamental", 0, 500)
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        pair.find(max_iterations=10**15)


@every_model
def test_results_follow_the_seed_and_ignore_threads(model):
    pair, options = views(model, 300, 700), {"confidence": 1, "max_iterations": 40_000}
    fit = pair.find(**options)
    wv.set_num_threads(1)
    assert same(fit, pair.find(**options))
    wv.set_num_threads(3)
    assert same(fit, pickle.loads(pickle.dumps(pair.find(**options))))
    assert pair.find(seed=1, **options).point_checks != fit.point_checks


@every_model
def test_a_batch_equals_single_calls(model):
    pairs = [views(model, count, 40, seed=count) for count in (0, 50, 100, 400)]
    ranks = [None, *(np.arange(len(pair.x1)) for pair in pairs[1:])]
    cameras = (K1, K2) if model == "essential" else ()
    fits = wv.find_batch(model, ((pair.x1, pair.x2, *cameras) for pair in pairs), distances=ranks)
    assert all(
        same(fit, pair.find(distances=rank))
        for fit, pair, rank in zip(fits, pairs, ranks, strict=True)
    )
    assert wv.find_batch(model, []) == []


def test_every_form_of_array_gives_the_same():
    pair = views("homography", 60, 30)
    x1, x2 = pair.x1.round(), pair.x2.round()
    expected = wv.find_homography(x1, x2)
    for form in (
        np.asfortranarray,
        np.ndarray.tolist,
        lambda x: x[:, None].astype(np.float32),
        lambda x: x.astype(">i4"),
        lambda x: np.repeat(x, 2, 1)[:, ::2],
    ):
        assert same(expected, wv.find_homography(form(x1), form(x2)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x2": np.zeros((9, 2))}, "x1 has 10 points and x2 has 9"),
        ({"x1": np.zeros((10, 3))}, r"x1 must have shape \(N, 2\)"),
        ({"x1": [[1, 2], [3]]}, "x1 must be an array of numbers"),
        ({"x1": None}, "x1 must hold real numbers"),
        ({"x2": np.r_[np.ones((9, 2)), [[0, np.nan]]]}, r"x2\[9\] is NaN"),
        ({"distances": np.zeros(3)}, "3 values for 10 matches"),
        ({"distances": np.full(10, np.inf)}, r"distances\[0\]"),
        ({"K1": np.eye(2)}, "K1 must have shape"),
        ({"K2": np.zeros((3, 3))}, "K2 must be an invertible"),
        ({"K2": K1.T}, "K2 must be an invertible"),
        ({"threshold": 0}, "threshold"),
        ({"threshold": np.nan}, "threshold"),
        ({"confidence": 1.1}, "confidence"),
        ({"max_iterations": 0}, "max_iterations"),
        ({"seed": -1}, "seed"),
        ({"time_limit": -1}, "time_limit"),
        ({"verification": "fast"}, "verification"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        wv.find_essential(**{"x1": np.ones((10, 2)), "x2": np.ones((10, 2)), "K1": K1} | change)


def test_a_batch_names_its_bad_pair():
    good = (np.ones((5, 2)), np.ones((5, 2)))
    for bad in (good[:1], (good[0], np.ones((4, 2))), (good[0], "x")):
        with pytest.raises((ValueError, TypeError), match=r"^pair 1: "):
            wv.find_batch("affine", [good, bad])


def test_matches_are_drawn_by_kind():
    image = np.zeros((40, 50), np.uint8)
    picture = wv.plot.draw_matches(
        image, image, [[5, 10], [5, 30]], [[5, 10], [5, 30]], [True, False]
    )
    assert picture.size == (100, 40)
    colors = [picture.getpixel(point) for point in [(30, 10), (30, 30), (55, 30)]]
    assert [np.argmax(color) if any(color) else None for color in colors] == [1, None, 0]


@pytest.mark.parametrize(
    ("kind", "least"),
    [
        ("homography", (0.903, 0.882)),
        ("affine", (0.967, 0.967)),
        ("fundamental", (0.878, 0.849)),
        ("essential", (0.907, 0.835)),
    ],
)
def test_accuracy_on_real_pairs_is_that_of_the_best_peer(shared, kind, least):
    scoring = runpy.run_path(shared / "geometry/evaluate.py")
    for scores, bar in zip((True, False), least, strict=True):

        def estimate(task, seed, scores=scores):
            cameras = (task.K1, task.K2) if kind == "essential" else ()
            options = {"distances": task.score if scores else None, "max_iterations": 10_000}
            return getattr(wv, f"find_{kind}")(
                task.x1, task.x2, *cameras, seed=seed, **options
            ).matrix

        assert scoring["evaluate"](estimate, scoring["load"](kind), 5)["mAA"] >= bar
