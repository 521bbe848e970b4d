"""A localizer on the frozen features of ResNet-18. Needs torch and timm, which waldvision does not.

python examples/pretrained_localizer.py ../shared/data/objects/voc2007 bus cat car
"""

import sys
from typing import Any

import numpy as np
import timm
import torch

import waldvision as wv

network = timm.create_model(
    "resnet18.a1_in1k", pretrained=True, features_only=True, out_indices=(3, 4)
).eval()
# waldvision already calls it from several threads.
torch.set_num_threads(1)


@torch.inference_mode()
def features(pixels: Any) -> Any:
    """The last two stages, on the finer one's grid of 16 pixels."""
    rgb = (np.atleast_3d(pixels) / 255 - network.pretrained_cfg["mean"]) / network.pretrained_cfg[
        "std"
    ]
    fine, coarse = network(torch.tensor(rgb, dtype=torch.float32).permute(2, 0, 1)[None])
    coarse = torch.nn.functional.interpolate(coarse, fine.shape[2:], mode="bilinear")
    return torch.cat([fine, coarse], 1)[0].permute(1, 2, 0).sqrt().numpy()


if __name__ == "__main__":
    training, test = (wv.read_dataset(sys.argv[1], split) for split in ("trainval", "test"))
    localizer = wv.train_localizer(training, sys.argv[2:], features=features)
    for label, result in wv.evaluate(localizer, test).classes.items():
        print(f"{label}: AP {result.mean_precision(11):.3f}")
