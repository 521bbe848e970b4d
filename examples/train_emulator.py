"""Trains a bundled emulator on the VOC photos and the face model's backgrounds.

python examples/train_emulator.py ../shared/data kadir-brady kadir-brady.safetensors
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np

import waldvision as wv

SETTINGS: dict[str, dict[str, Any]] = {
    "hessian-laplace": {
        "window": (14, 14),
        "min_size": 6,
        "max_size": 300,
        "stages": 150,
        "miss_rate": 0.2,
    },
    "kadir-brady": {
        "window": (18, 18),
        "min_size": 8,
        "max_size": 68,
        "stages": 400,
        "miss_rate": 0.1,
    },
}

if __name__ == "__main__":
    root, name, output = Path(sys.argv[1]), *sys.argv[2:]
    photos = [*root.glob("objects/voc2007/JPEGImages/*.jpg"), *root.glob("faces/backgrounds/*.jpg")]
    chosen = np.random.default_rng(0).permutation(sorted(photos))[:150].tolist()
    teacher = getattr(wv.keypoints, name.replace("-", "_"))
    emulator = wv.emulate(
        teacher, chosen, label=name, count_ratio=1.35, mirror=True, color=False, **SETTINGS[name]
    )
    emulator.save(output)
    print(emulator.facts["info"]["emulation"])
