import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import waldvision as wv
from waldvision.detect.evaluation import score_detections

CLASSES = {"a": ["a"], "b": ["b"]}


def sample(boxes, labels, crowds=(), crowd_labels=()):
    arrays = np.reshape(boxes, (-1, 4)), np.array(labels, str), np.reshape(crowds, (-1, 4))
    return wv.Sample(None, (200, 200), *arrays, np.array(crowd_labels, str))


def as_coco(rows):
    data = COCO()
    data.dataset = {
        "images": [{"id": image} for image in range(25)],
        "categories": [{"id": ord(name)} for name in CLASSES],
        "annotations": [
            {"id": n, "image_id": image, "category_id": ord(label), "area": 1, **extra}
            | {"bbox": [*box[:2], *(box[2:] - box[:2])]}
            for n, (image, label, box, extra) in enumerate(rows, 1)
        ],
    }
    data.createIndex()
    return data


@pytest.mark.parametrize("seed", range(8))
def test_average_precision_equals_pycocotools(seed):
    rng, samples, found, truth, marks = np.random.default_rng(seed), [], [], [], []
    for image in range(25):
        corners = rng.uniform(0, 70, (rng.integers(8), 2))
        boxes = np.c_[corners, corners + rng.uniform(20, 50, corners.shape)]
        labels, crowd = rng.choice(list(CLASSES), len(boxes)), rng.random(len(boxes)) < 0.15
        samples.append(sample(boxes[~crowd], labels[~crowd], boxes[crowd], labels[crowd]))
        truth += [
            (image, *row[:2], {"iscrowd": row[2]}) for row in zip(labels, boxes, crowd, strict=True)
        ]
        rows = rng.integers(max(len(boxes), 1), size=2 * len(boxes))
        guesses, scores = (
            boxes[rows] + rng.uniform(-9, 9, (len(rows), 4)),
            rng.random(len(rows)).round(1),
        )
        found.append(wv.Detections(guesses, scores, labels[rows]))
        marks += [
            (image, *r[:2], {"score": r[2]})
            for r in zip(labels[rows], guesses, scores, strict=True)
        ]
    peer = COCOeval(as_coco(truth), as_coco(marks), "bbox")
    peer.params.iouThrs = np.array([0.5])
    peer.evaluate(), peer.accumulate()
    expected = peer.eval["precision"][0, :, :, 0, -1].mean(0)
    result = score_detections(found, samples, CLASSES, {})
    assert [one.average_precision for one in result.classes.values()] == pytest.approx(expected)
    assert 0.2 < result.average_precision == pytest.approx(expected.mean())


def test_curves_of_a_worked_example():
    one, two, three, wrong = ([x, 0, x + 10, 10] for x in (0, 20, 40, 60))
    samples = [sample([one, two, three], ["a", "a", "a"]), sample([], [])]
    found = wv.Detections(
        np.array([one, one, two, wrong], float), np.array([9, 8, 7, 6.0]), np.full(4, "a")
    )
    result = score_detections([found, found.select(slice(0))], samples, {"a": ["a"]}, {"a": 7.5})
    assert result.precision == pytest.approx([1, 1 / 2, 2 / 3, 1 / 2])
    assert result.recall == pytest.approx([1 / 3, 1 / 3, 2 / 3, 2 / 3])
    assert result.false_alarms_per_image.tolist() == [0, 0.5, 0.5, 1]
    assert result.mean_precision(None) == pytest.approx((1 + 2 / 3) / 3)
    assert result.mean_precision(11) == pytest.approx((4 + 3 * 2 / 3) / 11)
    assert result.equal_error_rate == pytest.approx(1 / 3)
    assert (result.recall_at(0), result.recall_at(0.5)) == pytest.approx((1 / 3, 2 / 3))
    assert list(result.summary().values())[-3:] == [0.3333, 0.5, 0.5]
    nothing = score_detections([found.select(slice(0))] * 2, samples, {"a": ["a"]}, {})
    assert (nothing.average_precision, nothing.equal_error_rate, nothing.recall_at(1)) == (0, 1, 0)
