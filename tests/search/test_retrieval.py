import pickle

import numpy as np
import pytest
from skimage import data

import waldvision as wv
from search_reference import random_words
from support import every_runtime, overlap
from waldvision import _core, search


def collection(seed, count=30):
    rng = np.random.default_rng(seed)
    images = [random_words(rng, tuple(rng.integers(1, 33, 2)), 50, 400) for _ in range(count)]
    index = search.ImageIndex()
    index.extend(images)
    return index, images, search.Words(np.zeros((40, 2)), rng.integers(30, size=40))


@pytest.mark.parametrize(
    ("measure", "quality"),
    [("intersection", search.HistogramIntersection), ("chi-square", search.ChiSquare)],
)
@pytest.mark.parametrize("k", [0, 1, 5, 100])
def test_one_queue_gives_the_answer_of_searching_each_image(measure, quality, k):
    index, images, query = collection(k)
    qualities = [quality(words, query.histogram(), min_points=20) for words in images]
    each = search.best_box_batch(qualities, max_aspect=3)
    found = index.query(query, k=k, measure=measure, max_aspect=3)
    assert found.scores == pytest.approx(
        sorted((one.score for one in each), reverse=True)[:k], abs=1e-6
    )
    assert (found.gap, len(set(found.images))) == (0, len(found))
    for image, box, score in zip(found.images, found.boxes, found.scores, strict=True):
        assert search.score_boxes(qualities[image], [box])[0] == score
    assert k > 5 or found.steps < sum(one.steps for one in each)


def test_the_answer_ignores_level_and_threads():
    index, _, query = collection(0)
    results = [index.query(query) for _ in every_runtime()]
    assert len({(found.names, found.boxes.tobytes(), found.steps) for found in results}) == 1


def test_budgets_are_reported():
    index, _, query = collection(0)
    assert index.query(query, time_limit=0).status == "time_limit"
    with pytest.warns(search.SearchWarning):
        found = index.query(query, memory_limit=2000)
    assert found.gap > 0
    assert search.ImageIndex().query(query).status == "no_box"


def test_a_pasted_region_is_found_and_survives_saving(astronaut, tmp_path):
    photos = [data.chelsea(), data.coffee().copy(), data.rocket(), data.camera()]
    photos[1][203:333, 301:431] = astronaut[50:180, 160:290]
    index = search.ImageIndex(search.VisualWords.learn([*photos, astronaut], 256, color=True))
    index.extend(photos, ["cat", "café\udc80", "=rocket", ""])
    index.save(tmp_path / "index")
    for copy in (
        index,
        search.ImageIndex.load(tmp_path / "index"),
        pickle.loads(pickle.dumps(index)),
    ):
        found = copy.query(astronaut, (160, 50, 290, 180), k=2)
        assert (copy.names, found.names[0]) == (index.names, "café\udc80")
        assert overlap(found.boxes[0], (301, 203, 431, 333)) > 0.6
        assert copy.to_bytes() == index.to_bytes()


def test_damaged_and_foreign_files_are_refused(face):
    whole = collection(0, 3)[0].to_bytes()
    kind, header, tensors = _core.unpack(whole)
    forgeries = [
        _core.pack(kind, header, {**tensors, name: other})
        for name in tensors
        for other in (tensors["cells"], tensors["images"])
        if other != tensors[name]
    ]
    for content in [
        whole[:-1],
        whole[:-1] + b"\xff",
        face.to_bytes(),
        _core.pack(kind, "[]", {}),
        *forgeries,
    ]:
        with pytest.raises(ValueError, match="not a usable waldvision model"):
            search.ImageIndex.load(content)
    assert len(search.ImageIndex.load(search.ImageIndex().to_bytes())) == 0


def test_mistakes_are_named(astronaut):
    index, _, query = collection(0, 3)
    with pytest.raises(TypeError, match="no extractor"):
        index.add(astronaut)
    with pytest.raises(ValueError, match="holds no words"):
        index.query(query, (5, 5, 9, 9))
    with pytest.raises(ValueError, match='kind "image-index"'):
        wv.Detector.load(index.to_bytes())
