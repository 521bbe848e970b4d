"""Trains the bundled face model. docs/face-model.md describes the data and the result.

python examples/train_face.py ../shared/data/faces python/waldvision/models/face.safetensors
"""

import argparse
import csv
import time
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from tqdm import tqdm

import waldvision as wv
from waldvision.boost.waldboost import Boosting
from waldvision.data.files import replacing
from waldvision.data.images import Pixels
from waldvision.detect.cascade import Cascade, ObjectClass, build_model
from waldvision.detect.negatives import Mining, Scene
from waldvision.detect.positives import Jitter, Objects
from waldvision.detect.training import CascadeTraining, Recipe
from waldvision.detect.windows import Examples, FernSearch

RECIPE = Recipe(
    spec=ObjectClass(label="face", window=(24, 24), object=(24, 24), min_size=24, support=0.5),
    stages=5000,
    jitter=Jitter(roll=9, turn=0.08, covered=0.15, blurred=0.3),
    mining=Mining(smallest=(18, 28), passes=4, turned=0.35),
    search=FernSearch(samples=16_384, candidates=3072, refinements=2),
    boosting=Boosting(
        pool=(200_000, 150_000), held_out_pool=(30_000, 6000), weight_cap=15, renew_positives=100
    ),
    miss_rate=0.15,
    miss_rates=(0.02, 0.05, 0.1, 0.15, 0.25, 0.35),
)
SOURCES = [
    "FairFace (Kärkkäinen and Joo, 2021; CC BY 4.0)",
    "The MPLab GENKI-4K Dataset (UC San Diego)",
    "backgrounds from Faces in the Wild, ImageNet, SUN, Wu et al. (2008) and N. Seo's tutorial",
]
#: The default threshold lets this many boxes through in a held-out background.
FALSE_ALARMS_PER_IMAGE = 0.02
#: The face is the middle FACE pixels of each tile, which is padded or cut to TILE.
FACE, TILE, SHEET_COLUMNS = 32, 48, 50
#: The label of a turned face sits on its features. This moves the box back towards the head.
HEAD_SHIFT = 0.12
TRAINING, HELD_OUT, UNSEEN = range(3)


@dataclass(frozen=True)
class Faces:
    tiles: Pixels
    yaw: NDArray[np.float64]
    split: NDArray[np.int64]

    @classmethod
    def read(cls, folder: Path, source: str) -> "Faces":
        with (folder / f"{source}.csv").open(encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
        sheets = np.vstack([wv.read_image(path) for path in sorted(folder.glob(f"{source}_*.jpg"))])
        side = sheets.shape[1] // SHEET_COLUMNS
        tiles = sheets.reshape(-1, side, SHEET_COLUMNS, side).swapaxes(1, 2).reshape(-1, side, side)
        # Split by photograph, since one can hold several faces.
        lots = np.array([zlib.crc32(row["photo"].encode()) % 16 for row in rows])
        split = np.select([lots % 8 == 0, lots == 1], [HELD_OUT, UNSEEN], TRAINING)
        return cls(tiles[: len(rows)], np.array([float(row["yaw"]) for row in rows]), split)

    def resized_tiles(self) -> Pixels:
        side = self.tiles.shape[1]
        places = (np.arange(TILE) + (side - TILE) // 2).clip(0, side - 1)
        return self.tiles[:, places][:, :, places]


def objects(fairface: Faces, genki: Faces, split: int, *, balanced: bool = True) -> Objects:
    tiles = np.concatenate([fairface.resized_tiles(), genki.resized_tiles()])[..., None]
    yaw = np.concatenate([fairface.yaw, genki.yaw])
    shifts = np.outer(-HEAD_SHIFT * FACE * yaw.clip(-0.6, 0.6), [1, 0, 1, 0])
    boxes = TILE / 2 + np.array([-1, -1, 1, 1]) * FACE / 2 + shifts
    # GENKI's faces are not turned upright, and turned faces are few: both are drawn more often.
    repeats = 1 + 2 * (np.arange(len(yaw)) >= len(fairface.yaw)) + (abs(yaw) > 0.25)
    rows = np.flatnonzero(np.concatenate([fairface.split, genki.split]) == split)
    return Objects(
        np.ascontiguousarray(tiles), boxes, np.repeat(rows, repeats[rows] if balanced else 1)
    )


def parts_of_faces(genki: Faces, split: int) -> list[Scene]:
    """Mosaics of enlarged faces, in which a mouth or an eye is mined as a negative."""
    tiles, zoom, scenes = genki.tiles[genki.split == split], 1.75, []
    side = tiles.shape[1]
    middles = (np.indices((4, 4)).reshape(2, -1).T + 0.5) * side
    boxes = np.ascontiguousarray(zoom * np.c_[middles - FACE / 2, middles + FACE / 2])
    for mosaic in tiles[: len(tiles) // 16 * 16].reshape(-1, 4, 4, side, side).swapaxes(2, 3):
        picture = Image.fromarray(mosaic.reshape(4 * side, 4 * side))
        scenes.append(
            Scene(np.asarray(picture.resize([round(4 * side * zoom)] * 2))[..., None], boxes)
        )
    return scenes


def as_detector(cascade: Cascade, **info: object) -> wv.Detector:
    settings = {"color": False, "scale_step": RECIPE.scale_step, "miss_rate": RECIPE.miss_rate}
    return wv.Detector(build_model([cascade], info=info, **settings))


def default_threshold(cascade: Cascade, backgrounds: list[Pixels]) -> float:
    # Mirrored and slightly shrunk copies make the few top scores less a matter of luck.
    images = [
        Image.fromarray(pixels[:, ::step]).resize(
            [round(side * zoom) for side in pixels.shape[::-1]]
        )
        for pixels in backgrounds
        for step in (1, -1)
        for zoom in (0.94, 1, 1.06)
    ]
    found = as_detector(cascade).detect_batch(images, threshold=-np.inf)
    scores = np.sort(np.concatenate([one.scores for one in found]))[::-1]
    return round(float(scores[int(FALSE_ALARMS_PER_IMAGE * len(images))]), 2)


def unseen_miss_rates(cascade: Cascade, unseen: Objects) -> dict[str, float]:
    """On one jittered window of each face that neither training nor the thresholds have seen."""
    source = CascadeTraining(Examples(unseen, []), Examples(unseen, []), RECIPE).source
    patches, _, _ = source.render(len(unseen.rows), [], RECIPE.jitter, held_out=False)
    return {
        str(rate): round(1 - float(source.model(stages).classify(patches, 0, None)[0].mean()), 4)
        for rate, stages in sorted(cascade.stages.items())
    }


def train(data: Path) -> wv.Detector:
    fairface, genki = (Faces.read(data / "positives", name) for name in ("fairface", "genki"))
    images = [wv.read_image(path) for path in sorted(data.glob("backgrounds/*.jpg"))]
    backgrounds = {TRAINING: [x for i, x in enumerate(images) if i % 8], HELD_OUT: images[::8]}
    parts = [
        Examples(
            objects(fairface, genki, split),
            [Scene(pixels[..., None]) for pixels in scenes] + parts_of_faces(genki, split),
        )
        for split, scenes in backgrounds.items()
    ]
    training = CascadeTraining(parts[0], parts[1], RECIPE)
    steps = RECIPE.box_ferns + RECIPE.stages * len(RECIPE.miss_rates)
    for _ in tqdm(training, total=steps, unit="step", disable=None):
        pass

    cascade = training.cascade()
    threshold = default_threshold(cascade, backgrounds[HELD_OUT])
    unseen = objects(fairface, genki, UNSEEN, balanced=False)
    return as_detector(
        replace(cascade, spec=replace(cascade.spec, threshold=threshold)),
        sources=SOURCES,
        survivors={"face": training.survivors()},
        labels="model-labelled, from the landmarks of YuNet",
        unseen_faces=len(unseen.rows),
        unseen_miss_rates=unseen_miss_rates(cascade, unseen),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with positives/ and backgrounds/")
    parser.add_argument("output", type=Path)
    arguments, start = parser.parse_args(), time.perf_counter()
    with replacing(arguments.output) as temporary:
        detector = train(arguments.data)
        temporary.write_bytes(detector.to_bytes())
    print(
        detector.facts["info"]["unseen_miss_rates"],
        f"\nTrained in {time.perf_counter() - start:.0f} s",
    )


if __name__ == "__main__":
    main()
