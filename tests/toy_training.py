"""Faint rings in clutter: a problem that trains in a second. As a script, it never ends."""

import signal

import numpy as np

from support import clutter
from waldvision.boost.waldboost import Boosting
from waldvision.detect.cascade import ObjectClass
from waldvision.detect.negatives import Mining, Scene
from waldvision.detect.positives import Objects
from waldvision.detect.training import CascadeTraining, Recipe
from waldvision.detect.windows import Examples, FernSearch

RECIPE = Recipe(
    spec=ObjectClass(label="ring", window=(16, 16), object=(16, 16), min_size=16),
    mining=Mining(smallest=(14, 20), passes=2),
    stages=60,
    search=FernSearch(samples=512, candidates=256),
    boosting=Boosting(pool=(2000, 2000), held_out_pool=(3000, 1000)),
    miss_rates=(0.02, 0.1),
    box_ferns=40,
    box_samples=4000,
)


def paste_rings(image, box, rng):
    left, top, right, bottom = box
    radius = np.hypot(*np.ogrid[-1 : 1 : (bottom - top) * 1j, -1 : 1 : (right - left) * 1j])
    rings = (np.cos(2 * np.pi * radius) * (radius < 1))[..., None]
    part = image[top:bottom, left:right]
    part[:] = (0.6 * part + 50 + rng.uniform(45, 80) * rings).clip(0, 255)


def examples(seed):
    rng, box = np.random.default_rng(seed), [6, 6, 30, 30]
    pictures = np.array([clutter(rng, 36, 36) for _ in range(400)])
    for picture in pictures:
        paste_rings(picture, box, rng)
    scenes = [Scene(clutter(rng, 120, 120)) for _ in range(20)]
    return Examples(Objects.of(pictures, np.tile(np.array(box, float), (400, 1))), scenes)


if __name__ == "__main__":
    # A process started in the background inherits SIGINT as ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    while True:
        for _ in CascadeTraining(examples(1), examples(2), RECIPE):
            print(flush=True)
