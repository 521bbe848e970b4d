import cv2
import numpy as np
import pytest

import waldvision as wv
from support import every_runtime


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (16, 16), (37, 101), (400, 500)])
def test_tables_equal_opencvs(shape):
    image = np.random.default_rng(0).integers(200, 256, shape, np.uint8)
    for _ in every_runtime():
        table = wv.IntegralImage(image, squares=True, tilted=True)
        for own, other in zip(
            (table.sums, table.squares, table.tilted), cv2.integral3(image), strict=True
        ):
            np.testing.assert_array_equal(own, other)


def test_rectangles_equal_plain_sums():
    image = np.random.default_rng(0).integers(256, size=(30, 80), dtype=np.uint8)[:, ::2]
    table = wv.IntegralImage(image, squares=True, tilted=True)
    assert (table.sum((3, 4, 20, 9)), table.variance((3, 4, 20, 9))) == (
        image[4:9, 3:20].sum(),
        pytest.approx(image[4:9, 3:20].var()),
    )
    assert table.tilted_sum((5, 2, 1, 1)) == image[2:4, 4].sum()
    edge = table.feature([(0, 0, 2, 3), (2, 0, 4, 3)], [1, -1], step=2)
    assert (edge.shape, edge[5, 7]) == (
        (14, 19),
        int(image[10:13, 14:16].sum()) - int(image[10:13, 16:18].sum()),
    )
    with pytest.raises(ValueError, match="outside the 40x30"):
        table.sum((-1, 0, 1, 1))
    with pytest.raises(ValueError, match="squares=True"):
        wv.IntegralImage(image).variance((0, 0, 1, 1))
