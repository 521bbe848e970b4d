import pickle

import numpy as np
import pytest
from skimage import draw, measure, segmentation

import waldvision as wv
from support import clutter, every_runtime


def test_felzenszwalb_agrees_with_scikit_image(astronaut):
    image = astronaut[:200, 100:340]
    ours = wv.segment.felzenszwalb(image, scale=150, min_size=40)
    theirs = segmentation.felzenszwalb(image, 150, 0.8, 40)
    assert np.bincount(ours.ravel()).min() >= 40
    assert measure.label(ours + 1, connectivity=2).max() == ours.max() + 1
    assert ours.max() == pytest.approx(theirs.max(), rel=0.15)
    shared = np.zeros((ours.max() + 1, theirs.max() + 1))
    np.add.at(shared, (ours, theirs), 1)
    assert min(shared.max(0).sum(), shared.max(1).sum()) > 0.8 * ours.size
    for _ in every_runtime():
        np.testing.assert_array_equal(
            wv.segment.felzenszwalb(image[..., ::-1], scale=150, min_size=40, bgr=True), ours
        )


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (300, 1), (9, 9, 4)])
def test_a_flat_image_is_one_segment(shape):
    np.testing.assert_array_equal(
        wv.segment.felzenszwalb(np.full(shape, 9, np.uint8)), np.zeros(shape[:2])
    )


def blob(rng):
    image, mask = clutter(rng, 90, 120, 3) // 2, np.zeros((90, 120), bool)
    mask[draw.ellipse(*rng.uniform((35, 45), (55, 75)), *rng.uniform(15, 30, 2))] = True
    image[mask] += np.uint8((110, 30, 0))
    return image, mask


def test_a_segmenter_learns_and_keeps_its_foreground_connected():
    rng = np.random.default_rng(0)
    images, masks = zip(*(blob(rng) for _ in range(8)), strict=True)
    segmenter = pickle.loads(pickle.dumps(wv.segment.train_segmenter(images, masks)))
    image, mask = blob(rng)
    own = np.arange(90)[:, None] // 4 * 1000 + np.arange(120) // 4
    for options in ({}, {"method": "plain"}, {"method": "largest"}, {"superpixels": own}):
        found = segmenter.segment(image, **options).mask
        assert (found & mask).sum() > 0.75 * (found | mask).sum()
    image[2:22, 2:22] += np.uint8((110, 30, 0))
    assert measure.label(segmenter.segment(image, superpixels=own).mask, connectivity=1).max() == 1
    with pytest.raises(ValueError, match="mask 1 has shape"):
        wv.segment.train_segmenter(images[:2], [masks[0], masks[1].T])
