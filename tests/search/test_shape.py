import pickle
from itertools import product

import numpy as np
import pytest

from search_reference import random_weights
from support import every_runtime, overlap
from waldvision import search


def total_vote(model, words, centre, scale):
    grid = np.array(model.votes.shape[:0:-1])
    offsets = np.c_[
        (words.points - centre) / scale / model.size * grid[:2],
        np.log(words.scales / scale) / np.log(model.scale_step),
    ]
    bins = np.floor(offsets + grid / 2).astype(int)
    within = ((bins >= 0) & (bins < grid)).all(1)
    return model.votes[(words.words[within], *bins[within].T[::-1])].sum(dtype=float)


def test_the_search_returns_the_true_maximum():
    rng = np.random.default_rng(0)
    for _ in range(60):
        model = search.ShapeModel(
            random_weights(rng, (4, *rng.integers(1, 7, 3))), rng.uniform(3, 15, 2)
        )
        size, count, step = rng.integers(1, 20, 2), rng.integers(40), int(rng.integers(1, 4))
        words = search.Words(
            rng.uniform(0, size, (count, 2)),
            rng.integers(4, size=count),
            size,
            scales=rng.uniform(0.5, 2, count),
        )
        scales = rng.uniform(0.5, 2, rng.integers(1, 5))
        centres = product(range(0, size[0], step), range(0, size[1], step))
        best = max(total_vote(model, words, *place) for place in product(centres, scales))
        (found,) = model.search(words, scales=scales, step=step, min_score=None)
        left, top, right, bottom = found.box
        own = total_vote(
            model,
            words,
            ((left + right - 1) / 2, (top + bottom - 1) / 2),
            (right - left) / model.size[0],
        )
        assert best == pytest.approx(found.score) == own
        (early,) = model.search(words, scales=scales, step=step, min_score=None, max_steps=1)
        assert early.score - 1e-9 <= best <= early.score + early.gap + 1e-9


def scene(rng, boxes):
    """Clutter, and objects that have word 0, 1, 2 and 3 in their four quarters."""
    points, words, scales = (
        [rng.uniform(0, 200, (600, 2))],
        [rng.integers(12, size=600)],
        [2 ** rng.uniform(-1, 1.5, 600)],
    )
    for box in np.array(boxes):
        places = rng.random((80, 2))
        points.append(box[:2] + places * (box[2:] - box[:2]) - 0.5)
        words.append((places > 0.5) @ [1, 2])
        scales.append(np.full(80, (box[2] - box[0]) / 40))
    return search.Words(
        np.vstack(points), np.concatenate(words), (200, 200), scales=np.concatenate(scales)
    )


def test_a_learnt_model_finds_objects_at_other_scales():
    rng = np.random.default_rng(0)
    model = search.ShapeModel.learn((scene(rng, [box]), [box]) for box in 30 * [(50, 60, 90, 80)])
    boxes = [(10, 20, 90, 60), (120, 150, 160, 170)]
    words, model = scene(rng, boxes), pickle.loads(pickle.dumps(model))
    results = {
        tuple(model.search(words, scales=2 ** np.arange(-0.5, 1.6, 0.25), k=2))
        for _ in every_runtime()
    }
    assert len(results) == 1
    found = sorted(one.box for one in results.pop())
    assert min(map(overlap, found, boxes)) > 0.7


def test_bad_input_names_its_cause():
    words = search.Words([[1, 1]], [5])
    with pytest.raises(ValueError, match="words below 2"):
        search.ShapeModel(np.ones((2, 1, 1, 1)), (4, 4)).search(words)
    with pytest.raises(ValueError, match="add images without the object"):
        search.ShapeModel.learn([(words, [[0, 0, 2, 2]])])
    with pytest.raises(ValueError, match="at least one box"):
        search.ShapeModel.learn([(words, [])])
