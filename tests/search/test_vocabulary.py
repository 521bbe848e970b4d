import pickle
from itertools import product

import numpy as np
import pytest

from support import clutter, every_runtime
from waldvision import search


def reference_descriptors(gray, step, side):
    """For bins of under 6 pixels, which are measured at full resolution."""
    padded = np.pad(gray.astype(int), 1, "edge")
    dx, dy = padded[1:-1, 2:] - padded[1:-1, :-2], padded[2:, 1:-1] - padded[:-2, 1:-1]
    parts = np.array([dx, dy, -dx, -dy]).clip(0)
    planes = np.zeros((8, *gray.shape))
    planes[::2] = (parts - abs(np.array([dy, dx, dy, dx]))).clip(0)
    planes[1::2] = np.minimum(np.minimum(parts, np.roll(parts, -1, 0)) * 3 // 2, 255)
    out = np.zeros((*-(-np.array(gray.shape) // step), 3, 3, 8))
    for row, column, j, i in product(*map(range, out.shape[:4])):
        top, left = (
            int(np.floor((cell + 0.5) * step + (k - 1.5) * side + 0.5))
            for cell, k in ((row, j), (column, i))
        )
        out[row, column, j, i] = planes[
            :, max(top, 0) : max(top + side, 0), max(left, 0) : max(left + side, 0)
        ].sum((1, 2))
    out = out.reshape(*out.shape[:2], 72)
    return np.sqrt(out / (out.sum(2, keepdims=True) + 6 * 9 * side**2))


@pytest.mark.parametrize(
    ("shape", "step", "side"), [((1, 1), 4, 4), ((30, 41), 4, 4), ((23, 90), 5, 3), ((9, 7), 1, 5)]
)
def test_descriptors_equal_a_plain_reference(shape, step, side):
    gray = clutter(np.random.default_rng(0), *shape)[..., 0]
    expected = reference_descriptors(gray, step, side)
    for _ in every_runtime():
        found = search.dense_descriptors(gray, step=step, bins=[side])
        np.testing.assert_allclose(found[:, :, 0], expected, atol=1e-6)


def test_a_large_bin_is_a_small_one_on_the_halved_image():
    image = clutter(np.random.default_rng(0), 40, 50, 3)
    small = search.dense_descriptors(image, step=3, bins=[4])
    large = search.dense_descriptors(image.repeat(2, 0).repeat(2, 1), step=6, bins=[8])
    np.testing.assert_array_equal(small, large)


def test_colour_adds_the_mean_chroma():
    red = np.full((40, 40, 3), (200, 0, 0), np.uint8)
    middle = search.dense_descriptors(red, bins=[4], color=True)[5, 5, 0]
    np.testing.assert_allclose(middle * 250, [0] * 72 + [-34] * 9 + [100] * 9, atol=1)
    np.testing.assert_array_equal(
        search.dense_descriptors(red[..., ::-1], bins=[4], color=True, bgr=True)[5, 5, 0], middle
    )


@pytest.mark.parametrize(
    ("count", "words", "depth"), [(0, 3, 2), (1, 1, 1), (333, 50, 7), (3000, 301, 72)]
)
def test_words_are_the_nearest_centres_even_far_from_the_origin(count, words, depth):
    rng = np.random.default_rng(0)
    points, centres = (rng.normal(1000, 1, (n, depth)).astype(np.float32) for n in (count, words))
    distances = np.square(points[:, None] - centres).sum(2)
    for _ in every_runtime():
        chosen = distances[np.arange(count), search.Vocabulary(centres).assign(points)]
        np.testing.assert_allclose(chosen, distances.min(1), rtol=1e-4)


def test_k_means_finds_clusters_and_copes_with_repeats():
    rng = np.random.default_rng(0)
    truth = 10 * np.eye(4)
    points = truth[rng.integers(4, size=2000)] + rng.normal(0, 0.1, (2000, 4))
    vocabulary = search.Vocabulary.learn(points, 16)
    assert abs(vocabulary.centres[vocabulary.assign(truth)] - truth).max() < 0.3
    rare = np.vstack([np.zeros((1000, 4)), truth])
    assert len(set(search.Vocabulary.learn(rare, 8).assign(rare))) == 5


def test_visual_words_are_the_words_of_the_descriptors(astronaut):
    image = astronaut[:201, :150]
    extractor = pickle.loads(
        pickle.dumps(search.VisualWords.learn([image], 32, step=6, color=True))
    )
    expected = extractor.vocabulary.assign(search.dense_descriptors(image, step=6, color=True))
    words = extractor(image)
    np.testing.assert_array_equal(words.words, expected.ravel())
    assert (words.size, words.points[2].tolist()) == ((150, 201), [8.5, 2.5])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: search.Vocabulary.learn(np.ones((3, 2)), 4), "lower count"),
        (lambda: search.Vocabulary([[0, 0]]).assign([[np.nan, 0]]), "finite"),
        (lambda: search.Vocabulary([[0, 0]]).assign([[0, 0, 0]]), r"shape \(..., 2\)"),
        (lambda: search.VisualWords(search.Vocabulary([[0, 0]])), "2 dimensions"),
        (lambda: search.VisualWords.learn([]), "empty"),
        (lambda: search.dense_descriptors(np.zeros((4, 4)), step=0), "step"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()
