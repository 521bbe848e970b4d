"""Whatever an argument holds, a call either works or raises one of the documented errors."""

import inspect
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import waldvision as wv
from remote_tasks import ThreeClasses
from support import clutter
from waldvision import search

SAVED = Path(__file__).parent / "saved"
SCALARS = [0, -1, 0.5, 1e-300, 1e300, -1e300, 2**31, 2**64, np.nan, np.inf, -np.inf, "x", None, []]
RNG = np.random.default_rng(0)
IMAGE, BOX = clutter(RNG, 40, 48, 3), np.array([4.0, 4, 30, 30])
POINTS, MAP = RNG.uniform(0, 40, (12, 2)), RNG.normal(size=(6, 7))
WORDS = search.Words(POINTS, np.arange(12) % 4)
GRAPH = {"costs": MAP[0], "edges": np.array([[0, 1], [1, 2]]), "weights": np.ones(2)}
PAIR = {"x1": POINTS, "x2": POINTS + 1, "distances": POINTS[:, 0], "max_iterations": 50}
#: Asking for this much work is no error, and would only take long.
EFFORT = {"iterations", "max_iterations", "max_passes", "keypoints"}


def arrays_like(array):
    """The array with other shapes, layouts and values."""
    real = array.astype(float)
    unaligned = np.frombuffer(b"0" + real.tobytes(), float, offset=1).reshape(real.shape)
    yield from (array[:0], array[:1], array[..., :0], array[..., :1], array[None], array.ravel())
    yield from (array[::-1], array.T, unaligned, real.astype(">f4"), real.astype(complex))
    yield from (real * factor for factor in (0, -1, 1e-300, 1e9, 1e30, 1e300))
    for value in (np.nan, np.inf, -1e300, 2.0**32):
        yield np.where(np.arange(real.size).reshape(real.shape) == 1, value, real)


def best(kind):
    def call(**options):
        return wv.best_box(kind(**options))

    call.__signature__ = inspect.signature(kind)
    return call


@cache
def calls():
    face = wv.Detector.pretrained("face")
    cascade = wv.load_model(
        Path(__file__).parents[1] / "rust/core/tests/seeds/cascade_xml/haar.xml"
    )
    localizer, words = (
        kind.load(SAVED / f"{kind._KIND}.safetensors")
        for kind in (wv.Localizer, search.VisualWords)
    )
    index, table = (
        search.ImageIndex(words),
        wv.IntegralImage(IMAGE[..., 0], squares=True, tilted=True),
    )
    index.add(IMAGE)
    shape = search.ShapeModel.learn([(WORDS, [BOX])])
    found = wv.keypoints.Keypoints(np.c_[POINTS, np.full(12, 3)], np.ones(12))
    image, frames = {"image": IMAGE}, np.tile(np.eye(2), (12, 1, 1))
    return {
        "detect": (face.detect, {**image, "region": BOX}),
        "score": (face.score, {**image, "boxes": BOX[None]}),
        "cascade": (cascade.detect, {**image, "region": BOX}),
        "detectMultiScale": (cascade.detectMultiScale3, {**image, "minSize": BOX[:2]}),
        "groupRectangles": (
            wv.opencv.groupRectangles,
            {"rectList": [BOX] * 3, "groupThreshold": 1},
        ),
        "localizer": (localizer.detect, {**image, "region": BOX}),
        "proposals": (localizer.detect, {**image, "proposals": BOX[None]}),
        "integral": (wv.IntegralImage, {"image": IMAGE[..., 0]}),
        "variance": (table.variance, {"boxes": BOX}),
        "tilted_sum": (table.tilted_sum, {"rects": np.array([20, 2, 3, 3])}),
        "feature": (table.feature, {"boxes": BOX[None], "weights": np.ones(1)}),
        "homography": (wv.find_homography, PAIR),
        "affine": (wv.find_affine, PAIR),
        "fundamental": (wv.find_fundamental, PAIR),
        "essential": (wv.find_essential, {**PAIR, "K1": np.eye(3)}),
        "findHomography": (wv.opencv.findHomography, {"srcPoints": POINTS, "dstPoints": POINTS}),
        "verify": (
            wv.verify_matches,
            {"image1": IMAGE, "image2": IMAGE, "x1": POINTS, "x2": POINTS}
            | {"frames1": frames, "frames2": frames, "ratios": np.full(12, 0.5)},
        ),
        "best_box": (wv.best_box, {"quality": MAP}),
        "best_boxes": (wv.best_boxes, {"quality": MAP, "k": 3}),
        "sliding_window": (
            search.sliding_window,
            {"quality": MAP, "step": 2, "sizes": np.ones((1, 2))},
        ),
        "score_boxes": (search.score_boxes, {"quality": MAP, "boxes": np.array([[0, 0, 2, 2]])}),
        "PointSum": (best(search.PointSum), {"points": POINTS, "weights": POINTS[:, 0] - 20}),
        "VideoSum": (best(search.VideoSum), {"weights": np.stack([MAP, -MAP])}),
        "ChiSquare": (best(search.ChiSquare), {"words": WORDS, "query": np.ones(4)}),
        "pyramid": (
            best(search.SpatialPyramid),
            {"words": WORDS, "weights": MAP[:5, :4], "levels": 2},
        ),
        "Words": (search.Words, {"points": POINTS, "words": np.arange(12), "scales": np.ones(12)}),
        "descriptors": (search.dense_descriptors, {**image, "bins": np.array([2, 4])}),
        "vocabulary": (search.Vocabulary.learn, {"descriptors": POINTS, "count": 3}),
        "assign": (search.Vocabulary(POINTS).assign, {"descriptors": POINTS}),
        "query": (index.query, {**image, "box": BOX}),
        "shape": (shape.search, {"words": WORDS, "scales": np.array([1.0, 2])}),
        "votes": (search.ShapeModel, {"votes": np.ones((4, 1, 2, 2)), "size": BOX[2:]}),
        "felzenszwalb": (wv.segment.felzenszwalb, image),
        "adjacency": (wv.segment.adjacency, {"labels": IMAGE[..., 0]}),
        "graph_cut": (wv.segment.graph_cut, GRAPH),
        "connected": (wv.segment_connected, GRAPH),
        "selective_search": (wv.selective_search, image),
        "track": (
            lambda frame, box, seed=0: wv.Tracker(frame, box, seed=seed).update(IMAGE),
            {"frame": IMAGE, "box": BOX},
        ),
        "update": (wv.Tracker(IMAGE, BOX).update, {"frame": IMAGE}),
        "hessian_laplace": (wv.keypoints.hessian_laplace, image),
        "kadir_brady": (wv.keypoints.kadir_brady, image),
        "repeatability": (
            lambda homography, size: wv.keypoints.repeatability(
                found, found, homography, size, size
            ),
            {"homography": np.eye(3), "size": BOX[2:]},
        ),
        "SPRT": (wv.SPRT.bernoulli, {"positive": 0.7, "negative": 0.3}),
        "run": (wv.SPRT().run, {"observations": MAP}),
        "svm": (
            lambda X, C, tol, random_state: wv.structured.StructuredSVM(
                ThreeClasses(), C=C, tol=tol, max_passes=3, random_state=random_state
            ).fit(X, [0, 1, 2] * 2),
            {"X": MAP, "C": 1, "tol": 0.1, "random_state": 0},
        ),
        "draw_boxes": (wv.plot.draw_boxes, {**image, "boxes": BOX[None]}),
        "draw_weights": (wv.plot.draw_weights, {"weights": MAP}),
        "set_num_threads": (wv.set_num_threads, {"count": 1}),
    }


@pytest.mark.parametrize("name", calls())
def test_only_documented_errors_are_raised(name):
    function, usual = calls()[name]
    faults = []
    with warnings.catch_warnings(action="ignore"):
        function(**usual)
        for key, parameter in inspect.signature(function).parameters.items():
            if parameter.kind == parameter.VAR_KEYWORD:
                continue
            arrays = arrays_like(usual[key]) if isinstance(usual.get(key), np.ndarray) else ()
            for value in (*SCALARS, *arrays):
                if key in EFFORT and value is SCALARS[6]:
                    continue
                try:
                    function(**usual | {key: value})
                except (OSError, TypeError, ValueError):
                    pass
                except KeyboardInterrupt:
                    raise
                # A Rust panic is no Exception.
                except BaseException as error:
                    faults.append(f"{key}={value!r:.60}: {error!r:.200}")
    assert not faults, "\n".join(faults)
