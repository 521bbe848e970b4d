"""Files of every kind, as this format version wrote them. Never write them again."""

from pathlib import Path

import numpy as np
import pytest

import waldvision as wv
from support import overlap
from toy_data import scenes

SAVED = Path(__file__).parent / "saved"
KINDS = {
    "waldboost": wv.Detector,
    "localizer": wv.Localizer,
    "vocabulary": wv.search.Vocabulary,
    "visual-words": wv.search.VisualWords,
    "image-index": wv.search.ImageIndex,
    "shape-model": wv.search.ShapeModel,
    "segmenter": wv.segment.Segmenter,
    "verifier": wv.matching.Verifier,
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_file_opens_whole(kind):
    data = (SAVED / f"{kind}.safetensors").read_bytes()
    assert KINDS[kind].load(data).to_bytes() == data
    for other in KINDS.keys() - {kind}:
        with pytest.raises(ValueError, match=f"of kind .{kind}"):
            KINDS[other].load(data)


@pytest.mark.parametrize("kind", ["waldboost", "localizer"])
def test_a_saved_model_still_finds_its_object(kind):
    sample = scenes(1, 1)[0]
    found = wv.load_model(SAVED / f"{kind}.safetensors").detect(sample.read(), threshold=-np.inf)
    assert overlap(found.boxes[0], sample.boxes[0]) > 0.5
