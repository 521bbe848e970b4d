"""The keypoint emulators beside their teachers and VLFeat, and an emulator of dlib's face detector.

python benches/peers/emulators.py ../shared/data [keypoints faces] [--plot FILE]

VLFeat comes from the system, such as Debian's libvlfeat1.
"""

import argparse
import ctypes
import ctypes.util
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import dlib
import numpy as np
from matplotlib.figure import Figure
from timing import best_times, print_table

import waldvision as wv
from waldvision.boxes import overlaps
from waldvision.keypoints import Keypoints, agreement, repeatability

HESSIAN_LAPLACE = 3


def vlfeat(gray: Any) -> Keypoints:
    library, pointer, size = (
        ctypes.CDLL(ctypes.util.find_library("vl")),
        ctypes.c_void_p,
        ctypes.c_size_t,
    )
    library.vl_covdet_new.restype = pointer
    library.vl_covdet_get_features.restype = ctypes.POINTER(ctypes.c_float)
    detector, pixels = pointer(library.vl_covdet_new(HESSIAN_LAPLACE)), gray / np.float32(255)
    library.vl_covdet_put_image(detector, pointer(pixels.ctypes.data), *map(size, gray.shape[::-1]))
    library.vl_covdet_detect(detector)
    count = library.vl_covdet_get_num_features(detector)
    rows = np.ctypeslib.as_array(library.vl_covdet_get_features(detector), (count, 10)).astype(
        float
    )
    library.vl_covdet_delete(detector)
    return Keypoints(rows[:, :3] * (1, 1, 3), abs(rows[:, 6]))


def keypoints(root: Path, plot: Path | None) -> None:
    wv.set_num_threads(1)
    scenes = {
        path.name: [wv.read_image(path / f"img{i}.png") for i in range(1, 7)]
        for path in sorted(root.glob("geometry/oxford/*"))
    }
    firsts, boat = [images[0] for images in scenes.values()], scenes["boat"][0]
    pairs = [(vlfeat(image), wv.keypoints.hessian_laplace(image)) for image in firsts]
    theirs, ours = best_times(
        {0: partial(vlfeat, boat), 1: partial(wv.keypoints.hessian_laplace, boat)}, 2
    ).values()
    print(
        f"Exact Hessian-Laplace: {theirs / ours:.1f} times faster than VLFeat's "
        f"{1e3 * theirs:.0f} ms. It finds {np.mean([agreement(*pair) for pair in pairs]):.1%} of "
        f"its regions, with {np.mean([len(b) / len(a) for a, b in pairs]):.2f} times as many\n"
    )
    figure, rows = Figure((9, 3.3), layout="constrained"), []
    panels = dict(zip(("bark", "boat"), figure.subplots(1, 2), strict=True))
    for color, name in enumerate(("hessian-laplace", "kadir-brady")):
        teacher, emulator = (
            getattr(wv.keypoints, name.replace("-", "_")),
            partial(wv.Detector.pretrained(name).detect, clip=False),
        )
        slow, fast = best_times({0: partial(teacher, boat), 1: partial(emulator, boat)}, 3).values()
        found, shares = [], []
        for scene, images in scenes.items():
            exact = list(map(teacher, images))
            ranked = [Keypoints.of(emulator(image, threshold=-np.inf)) for image in images]
            found += [
                [
                    agreement(a, b.select(slice(int(1.5 * len(a))))),
                    agreement(a, default := emulator(image)),
                    len(default) / len(a),
                ]
                for a, b, image in zip(exact[::2], ranked[::2], images[::2], strict=True)
            ]
            equal = [
                [one.select(slice(min(len(a), len(b)))) for one in (a, b)]
                for a, b in zip(exact, ranked, strict=True)
            ]
            maps = [np.loadtxt(root / f"geometry/oxford/{scene}/H1to{i}.txt") for i in range(2, 7)]
            shares.append(
                [
                    [
                        repeatability(
                            equal[0][who],
                            equal[i][who],
                            maps[i - 1],
                            images[0].shape[::-1],
                            images[i].shape[::-1],
                        ).share
                        for i in range(1, 6)
                    ]
                    for who in (0, 1)
                ]
            )
            if axes := panels.get(scene):
                for curve, style, who in zip(
                    shares[-1], ("o-", "x--"), (name, "its emulator"), strict=True
                ):
                    axes.plot(range(2, 7), curve, style, color=f"C{color}", label=who)
                axes.set(
                    title=scene,
                    xlabel="image",
                    ylabel="repeatability",
                    ylim=(0, 1),
                    xticks=range(2, 7),
                )
        rows.append(
            [
                name,
                f"{1e3 * fast:.1f}",
                f"{1e3 * slow:.0f}",
                f"{theirs / fast:.0f}",
                *np.mean(found, 0).round(2),
                *np.mean(shares, (0, 2)).round(3),
            ]
        )
    print_table(
        [
            "Emulator",
            "ms",
            "Teacher's",
            "Times faster than VLFeat",
            "Found at 1.5 times the count",
            "By default",
            "Count then",
            "Teacher's repeatability",
            "Emulator's",
        ],
        rows,
    )
    if plot:
        panels["boat"].legend(fontsize=8)
        figure.savefig(plot, dpi=90)


def faces(root: Path, _: Path | None) -> None:
    hog, rng = dlib.get_frontal_face_detector(), np.random.default_rng(0)

    def teacher(image: Any) -> Any:
        return np.reshape(
            [[box.left(), box.top(), box.right() + 1, box.bottom() + 1] for box in hog(image)],
            (-1, 4),
        )

    tiles = []
    for path in sorted(root.glob("faces/positives/*_0[0-2].jpg")):
        side = (sheet := wv.read_image(path)).shape[1] // 50
        tiles += list(sheet.reshape(-1, side, 50, side).swapaxes(1, 2).reshape(-1, side, side))
    images = [
        cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        for path in sorted(root.glob("objects/voc2007/JPEGImages/*.jpg"))
    ]
    for path in sorted(root.glob("faces/backgrounds/*.jpg"))[:600]:
        images.append(cv2.resize(wv.read_image(path), (640, 480)))
        for top, left in np.indices((3, 4)).reshape(2, -1).T * 160:
            side = rng.integers(125, 161)
            images[-1][top : top + side, left : left + side] = cv2.resize(
                tiles[rng.integers(len(tiles))], (side, side)
            )
    emulator = wv.emulate(
        teacher,
        images,
        jitter=1,
        max_size=1000,
        count_ratio=1.08,
        miss_rate=0.25,
        scale_step=1.25,
        stages=1000,
    )
    wv.set_num_threads(1)
    tests = [wv.read_image(path) for path in sorted(root.glob("faces/test/fddb_dev/**/*.jpg"))]
    pairs = [(teacher(image), emulator.detect(image).boxes) for image in tests]
    total, hits = (
        sum(len(a) for a, _ in pairs),
        sum((overlaps(a, b).max(1, initial=0) >= 0.5).sum() for a, b in pairs),
    )
    slow, fast = best_times(
        {
            0: lambda: list(map(teacher, tests[:30])),
            1: lambda: list(map(emulator.detect, tests[:30])),
        },
        3,
    ).values()
    print(
        f"dlib's emulator finds {hits / total:.1%} of its {total} faces, with "
        f"{sum(len(b) for _, b in pairs) / total:.2f} times its count, {slow / fast:.0f} times "
        "faster"
    )


def main() -> None:
    parts = {"keypoints": keypoints, "faces": faces}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=parts)
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments.data, arguments.plot)


if __name__ == "__main__":
    main()
