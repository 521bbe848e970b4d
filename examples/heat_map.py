"""Turns a heat map into boxes. Here it is the brightness of scikit-image's coins.

python examples/heat_map.py heat-map.png
"""

import sys

import numpy as np
from skimage import data, filters

import waldvision as wv

image = data.coins()[:160]
heat = filters.gaussian(image, 2) - filters.gaussian(image, 40)

# A box gains from what is above zero and loses by the rest. Without limits on its shape, it would
# pay to join a row of neighbours.
weights = np.where(heat > 0.02, 1.0, -1.5)
results = wv.best_boxes(weights, 20, min_score=600, max_aspect=1.3, min_aspect=0.75, max_size=70)
for found in results:
    print(found.box, round(found.score), found.status)

boxed = wv.plot.draw_boxes(image, [found.box for found in results])
wv.plot.side_by_side([wv.plot.draw_weights(weights), boxed], 160).save(sys.argv[1])
