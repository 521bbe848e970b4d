"""A localizer that scores Selective Search's boxes, beside one that searches all boxes.

python examples/score_proposals.py ../shared/data/objects/voc2007 cat
"""

import sys

import numpy as np

import waldvision as wv
from waldvision.detect.evaluation import score_detections

training, test = (wv.read_dataset(sys.argv[1], split) for split in ("trainval", "test"))
localizer = wv.train_localizer(training, label := sys.argv[2])
for name, propose in (("search", lambda _: None), ("proposals", wv.selective_search)):
    images = (sample.read() for sample in test)
    found = (
        localizer.detect(image, proposals=propose(image), threshold=-np.inf) for image in images
    )
    print(
        f"{name}: AP {score_detections(found, test, {label: [label]}, {}).mean_precision(11):.3f}"
    )
