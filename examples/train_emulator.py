"""Trains a bundled emulator on the VOC photos and the face model's backgrounds.

python examples/train_emulator.py ../shared/data kadir-brady kadir-brady.safetensors
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np

import waldvision as wv

SETTINGS: dict[str, dict[str, Any]] = {
    "hessian-laplace": {"min_size": 6, "max_size": 300, "miss_rate": 0.2},
    "kadir-brady": {"min_size": 10, "max_size": 68, "miss_rate": 0.4},
}
#: The smallest window finds the finest regions without enlarging the image.
COMMON: dict[str, Any] = {
    "window": (8, 8),
    "stages": 100,
    "scale_step": 1.33,
    "mirror": True,
    "color": False,
}

if __name__ == "__main__":
    root, name, output = Path(sys.argv[1]), *sys.argv[2:]
    photos = [*root.glob("objects/voc2007/JPEGImages/*.jpg"), *root.glob("faces/backgrounds/*.jpg")]
    chosen = np.random.default_rng(0).permutation(sorted(photos))[:150].tolist()
    teacher = getattr(wv.keypoints, name.replace("-", "_"))
    emulator = wv.emulate(teacher, chosen, label=name, count_ratio=1.2, **SETTINGS[name] | COMMON)
    emulator.save(output)
    print(emulator.facts["info"]["emulation"])
