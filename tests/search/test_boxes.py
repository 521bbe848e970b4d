import pickle
from itertools import combinations, product

import numpy as np
import pytest

import waldvision as wv
from search_reference import (
    KINDS,
    SumInPython,
    kadane,
    pyramid_features,
    random_case,
    random_weights,
    random_words,
)
from support import every_runtime
from waldvision import _core, search
from waldvision.search.qualities import as_spec

every_kind = pytest.mark.parametrize("kind", KINDS)


def near(value, kind="map"):
    return pytest.approx(value, abs=2e-5 if kind in ("intersection", "chi-square") else 1e-10)


def random_limits(rng):
    limits = {
        "min_size": [2, 2.5, (1, 3)][rng.integers(3)],
        "max_size": [3, 4.5, (5, 3)][rng.integers(3)],
        "min_aspect": [1 / 3, 0.6, 1][rng.integers(3)],
        "max_aspect": [1, 4 / 3, 2.5][rng.integers(3)],
    }
    return {name: value for name, value in limits.items() if rng.random() < 0.4}


def is_legal(box, min_size=1, max_size=99, min_aspect=0, max_aspect=99):
    sides = np.subtract(box[2:], box[:2])
    limited = sides if np.ndim(max_size) else sides.min()
    return (
        np.all(sides >= min_size)
        and np.all(limited <= max_size)
        and min_aspect <= sides[0] / sides[1] <= max_aspect
    )


def meet(a, b):
    return min(a[2], b[2]) > max(a[0], b[0]) and min(a[3], b[3]) > max(a[1], b[1])


@every_kind
def test_the_bound_is_never_below_a_score_and_exact_on_one_box(kind):
    rng = np.random.default_rng(0)
    for _ in range(25):
        case = random_case(kind, rng)
        boxes = np.array(case.boxes())
        scores = np.array([case.score(box) for box in boxes])
        assert search.score_boxes(case.quality, boxes) == near(scores, kind)
        some = boxes[rng.integers(len(boxes), size=(60, 3))]
        sets = np.c_[some.min(1), some.max(1)].astype(np.uint32)
        for row, bound in zip(sets, _core.upper_bounds(as_spec(case.quality), sets), strict=True):
            best = scores[((boxes >= row[:4]) & (boxes <= row[4:])).all(1)].max()
            assert bound >= best or bound == near(best, kind)


@every_kind
def test_the_search_returns_the_true_maximum_under_any_limits(kind):
    rng = np.random.default_rng(1)
    for _ in range(40):
        case = random_case(kind, rng)
        scores = {box: case.score(box) for box in case.boxes()}
        for limits in [{}, *(random_limits(rng) for _ in range(3))]:
            legal = {box: score for box, score in scores.items() if is_legal(box, **limits)}
            found = wv.best_box(case.quality, **limits)
            assert (found.status, found.gap) == ("optimal" if legal else "no_box", 0)
            assert found.score == near(max(legal.values(), default=-np.inf), kind)
            assert not legal or legal[found.box] == near(found.score, kind)
            slid = search.sliding_window(case.quality, step=1, **limits)
            assert (slid.score, slid.steps) == (near(found.score, kind), len(legal))


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "video"])
def test_each_of_the_k_best_is_the_best_apart_from_those_before(kind):
    rng = np.random.default_rng(2)
    for _ in range(40):
        case, limits = random_case(kind, rng), [{}, random_limits(rng)][rng.integers(2)]
        left = {box: case.score(box) for box in case.boxes() if is_legal(box, **limits)}
        results = wv.best_boxes(case.quality, 4, **limits)
        for found in results:
            assert left[found.box] == near(found.score, kind) == max(left.values())
            left = {box: score for box, score in left.items() if not meet(box, found.box)}
        assert len(results) == 4 or not left


def test_volumes_have_their_frames_and_may_share_a_box():
    video = np.full((30, 12, 16), -1.0)
    video[3:9, 2:7, 4:10], video[20:30, 2:7, 4:10], video[0, 11, 15] = 1, 1, 5
    results = wv.best_boxes(search.VideoSum(video), 9, min_score=0)
    assert [(found.box, found.frames, found.score) for found in results] == [
        ((4, 2, 10, 7), (20, 30), 300),
        ((4, 2, 10, 7), (3, 9), 180),
        ((15, 11, 16, 12), (0, 1), 5),
    ]
    assert len(wv.best_boxes(search.VideoSum(-np.ones((2, 1, 2))), 9)) == 4


@pytest.mark.parametrize(
    "shape", [(1, 500), (500, 1), (7, 9), (8, 8), (63, 70), (64, 50), (65, 200), (300, 40)]
)
def test_plain_sums_equal_kadanes_scan(shape):
    rng = np.random.default_rng(3)
    for _ in range(12):
        weights = random_weights(rng, shape)
        found = wv.best_box(weights)
        left, top, right, bottom = found.box
        assert kadane(weights) == near(found.score) == weights[top:bottom, left:right].sum()


@pytest.mark.parametrize("seed", range(8))
def test_sketches_never_hide_the_best_box(seed):
    """Maps that take many steps, with rivals closer than a sketch can tell, at any magnitude."""
    rng = np.random.default_rng(seed)
    shape = rng.integers(90, 200, 2)
    kinds = [
        rng.normal(size=shape) * 10.0 ** rng.integers(-200, 200),
        rng.integers(-3, 4, shape) + rng.normal(0, 1e-7, shape),
        np.indices(shape).sum(0) % 2 * 2 - 1 + rng.normal(0, 1e-6, shape),
        rng.standard_cauchy(shape),
        np.tile(rng.normal(size=(10, 13)) - 0.05, (15, 12)) + rng.normal(0, 1e-8, (150, 156)),
    ]
    for weights in kinds:
        sums = np.vstack([np.zeros(weights.shape[1]), weights.cumsum(0)])
        best = -np.inf
        for top in range(len(weights)):
            along = np.c_[np.zeros(len(weights) - top), (sums[top + 1 :] - sums[top]).cumsum(1)]
            best = max(best, (along[:, 1:] - np.minimum.accumulate(along, 1)[:, :-1]).max())
        for _ in every_runtime():
            assert wv.best_box(weights).score == pytest.approx(best, rel=1e-11, abs=0)


def test_a_vast_first_box_leaves_the_later_ones_exact():
    weights = np.full((30, 30), -1.0)
    weights[2, :], weights[20, 3], weights[25, 25] = 1e25, 1.5, 1.25
    weights[3] = -1e30
    assert [found.score for found in wv.best_boxes(weights, 3)][1:] == [1.5, 1.25]


def test_a_large_map_gives_one_box_at_every_level_and_thread_count():
    rng = np.random.default_rng(4)
    weights = rng.integers(-3, 3, (1100, 1000)).astype(np.float32)
    weights[301:777, 123:1000] += 1
    results = {wv.best_box(weights) for _ in every_runtime()}
    assert len(results) == 1
    assert results.pop().score == wv.best_box(weights, min_size=2).score


def test_real_maps_equal_kadanes_scan(shared):
    with np.load(shared / "objects/ess_maps/cat_bow.npz") as maps:
        for name in [name for name in maps if name != "weights"][::6]:
            points = search.PointSum(maps[name][:, :2], maps["weights"][maps[name][:, 2]])
            assert wv.best_box(points).score == near(kadane(as_spec(points)))


@pytest.mark.parametrize(
    ("weights", "box", "score"),
    [
        ([], None, -np.inf),
        (np.zeros((0, 5)), None, -np.inf),
        ([[-3]], (0, 0, 1, 1), -3),
        ([[-3, -2], [-1, -4]], (0, 1, 1, 2), -1),
        (np.zeros((40, 50)), (0, 0, 1, 1), 0),
        (np.ones((40, 50), bool), (0, 0, 50, 40), 2000),
        (np.pad(np.ones((2, 3)), 20), (20, 20, 23, 22), 6),
        ([[1e-3, -1e30, 2e-3], [1e-3, 1e-3, 1e-3], [1e-3, 0, 1e-3]], (0, 1, 3, 3), 5e-3),
        (search.PointSum([], []), None, -np.inf),
        (search.PointSum([[1, 0]], [-1], (2, 1)), (0, 0, 1, 1), 0),
        (search.VideoSum(np.zeros((0, 3, 3))), None, -np.inf),
    ],
)
def test_plain_inputs_have_defined_answers(weights, box, score):
    found = wv.best_box(weights)
    assert (found.box, found.score, found.gap) == (box, near(score), 0)


def test_min_score_makes_no_object_an_answer():
    assert wv.best_box(-np.ones((9, 9)), min_score=0).status == "no_box"
    assert wv.best_box(np.zeros((9, 9)), min_score=0, min_size=2).box is None


@pytest.mark.parametrize("limits", [{}, {"min_size": 2}])
@pytest.mark.parametrize(
    ("budget", "status"),
    [
        ({"max_steps": 0}, "max_steps"),
        ({"max_steps": 20}, "max_steps"),
        ({"time_limit": 0}, "time_limit"),
    ],
)
def test_a_budget_gives_a_real_box_and_a_gap_that_holds(limits, budget, status):
    weights = np.random.default_rng(5).normal(size=(150, 170))
    found = wv.best_box(weights, **limits, **budget)
    assert (found.status, found.steps) == (status, budget.get("max_steps", 0))
    assert search.score_boxes(weights, [found.box])[0] == near(found.score)
    assert found.score - 1e-9 <= kadane(weights) <= found.score + found.gap < np.inf


def test_a_full_queue_warns_and_reports_its_gap():
    weights = np.random.default_rng(5).normal(size=(150, 170))
    with pytest.warns(search.SearchWarning, match="memory_limit"):
        found = wv.best_box(weights, min_size=2, memory_limit=10_000)
    assert found.status == "memory_limit"
    assert found.score <= kadane(weights) <= found.score + found.gap


def test_a_batch_equals_single_calls_at_every_level():
    rng = np.random.default_rng(6)
    qualities = [random_case(kind, rng).quality for kind in 3 * KINDS]
    expected = [wv.best_box(quality) for quality in qualities]
    for _ in every_runtime():
        assert search.best_box_batch(pickle.loads(pickle.dumps(qualities))) == expected


def test_counts_past_16_bits_do_not_wrap():
    words = search.Words(np.repeat([[0, 0], [1, 0]], [70_000, 10], 0), [0] * 70_000 + [1] * 10)
    assert wv.best_box(search.HistogramIntersection(words, [1e6], normalize=False)).score == 70_000


def test_a_feature_map_is_scored_like_its_words():
    rng = np.random.default_rng(7)
    grid, weights = rng.integers(5, size=(9, 11)), rng.normal(size=(5, 5))
    found = wv.best_box(search.SpatialPyramid.from_features(np.eye(5)[grid], weights, 2))
    counts = pyramid_features(search.Words.from_map(grid), found.box, [(1, 1), (2, 2)], 5)
    assert found.score == near((counts * weights).sum())


def test_a_sliding_window_tries_only_its_grid():
    weights = np.full((20, 30), -1.0)
    weights[5:13, 6:14] = 1
    found = search.sliding_window(weights, step=4, sizes=[(8, 8), (40, 8)])
    assert (found.score, found.steps, found.status) == (42 - 22, 6 * 4, "sampled")


class Failing(SumInPython):
    def upper_bound(self, boxes):
        return self.weights.item()


WORDS = random_words(np.random.default_rng(0), (5, 5), 9)
NOISE = np.random.default_rng(0).normal(size=(70, 70))


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("place", [(0, 0), (33, 12), (69, 69)])
@pytest.mark.parametrize("options", [{}, {"min_size": 2}, {"time_limit": 0}])
def test_nan_is_refused_anywhere(bad, place, options):
    weights = NOISE.copy()
    weights[place] = bad
    with pytest.raises(ValueError, match="must be finite"):
        wv.best_box(weights, **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: wv.best_box(np.zeros((3, 3, 3))), "use VideoSum"),
        (lambda: wv.best_box([["a"]]), "real numbers"),
        (lambda: wv.best_box(np.ma.masked_less(NOISE, 0)), "masked"),
        (lambda: wv.best_box(NOISE, min_size=5, max_size=4), "at least min_size"),
        (lambda: wv.best_box(NOISE, min_aspect=2, max_aspect=1), "in order"),
        (lambda: wv.best_box(NOISE, min_score=np.nan), "min_score"),
        (lambda: wv.best_box(NOISE, time_limit=-1), "time_limit"),
        (lambda: wv.best_boxes(NOISE, 2, smallest=3), "unknown keyword 'smallest'"),
        (lambda: wv.best_box(Failing(np.array([[np.nan]]))), "returned NaN"),
        (lambda: wv.best_box(Failing(NOISE)), "can only convert"),
        (lambda: wv.best_box(search.SpatialPyramid(WORDS, np.ones((5, 2)), 2)), "only 2 words"),
        (lambda: search.SpatialPyramid(WORDS, np.ones((4, 9)), 2), r"shape \(5, vocabulary\)"),
        (lambda: wv.best_box(search.ChiSquare(WORDS, np.zeros(9))), "not all zero"),
        (lambda: search.PointSum([[1, 9]], [1], (10, 5)), "outside the 10x5 image"),
        (lambda: search.PointSum([[1, 1]], [np.nan]), "weights must be finite"),
        (lambda: search.Words([[1, 1]], [0.5]), "whole numbers"),
        (lambda: search.score_boxes(NOISE, [[0, 0, 71, 1]]), "outside the 70x70"),
        (
            lambda: wv.best_box(
                search.SpatialPyramid(
                    search.Words(np.arange(4000).repeat(2).reshape(-1, 2), [0] * 4000),
                    np.ones((385, 1)),
                    10,
                )
            ),
            "over the limit",
        ),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


@pytest.mark.parametrize("shift", [0, -1])
@pytest.mark.parametrize("fences", [[-1e6], [-1e30], [-1e9, -1e18, -1e200]])
def test_forbidding_weights_cost_no_precision(fences, shift):
    rng = np.random.default_rng(5)
    weights = rng.uniform(-0.012, 0.008, (3, 14, 15)) + shift / 100
    weights[:, :4] = fences[0]
    weights[rng.random(weights.shape) < 0.03] = fences[-1]
    weights[1, 8, 8] = fences[len(fences) // 2]
    spans = [list(combinations(range(side + 1), 2)) for side in (15, 14)]
    boxes = np.array([(x0, y0, x1, y1) for (x0, x1), (y0, y1) in product(*spans)])
    sums = np.array([weights[:, y0:y1, x0:x1].sum((1, 2)) for x0, y0, x1, y1 in boxes])
    sizes = (boxes[:, 2:] - boxes[:, :2]).min(1)
    words = search.Words.from_map(np.arange(14 * 15).reshape(14, 15))
    over_time = np.max([sums[:, a:b].sum(1) for a, b in combinations(range(4), 2)], 0)
    for quality, scores in [
        (weights[1], sums[:, 1]),
        (search.SpatialPyramid(words, weights[1].reshape(1, -1), 1), sums[:, 1]),
        (search.VideoSum(weights), over_time),
    ]:
        np.testing.assert_allclose(search.score_boxes(quality, boxes), scores, 1e-9, 1e-12)
        for least in (1, 3, 12):
            best = scores[sizes >= least].max()
            assert wv.best_box(quality, min_size=least).score == pytest.approx(best, 1e-9)
