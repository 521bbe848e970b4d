"""Installs the package into a clean environment outside the checkout, and uses it there.

python tests/installs.py wheel sdist git

The git way installs the last commit.
"""

import json
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from PIL import Image
from skimage.data import astronaut

from support import ASTRONAUT_FACE, ROOT, overlap
from toy_data import save, scenes

MOST_WHEEL_BYTES = 10_000_000
LIGHT_IMPORT = """
import sys, waldvision
assert not {"PIL", "click", "scipy", "tqdm", "yaml"} & sys.modules.keys()
"""
LIBRARY = """
import numpy as np, waldvision as wv
x = np.random.default_rng(0).uniform(0, 99, (20, 2))
assert wv.find_homography(x, 2 * x).inliers.all()
assert wv.best_box([[-1, 2]]).box == (1, 0, 2, 1)
frames = np.tile([2, 0], (20, 1))
assert wv.verify_matches("photo.jpg", "photo.jpg", x + 150, x + 150, frames, frames).accepted.any()
"""


def run(*words, cwd=ROOT):
    return subprocess.run(words, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def source(way, folder):
    if way == "git":
        return f"git+{ROOT.as_uri()}"
    command = {"wheel": ("build", "--release", "--locked"), "sdist": ("sdist",)}[way]
    run(Path(sys.executable).with_name("maturin"), *command, "--out", folder / "dist")
    (built,) = (folder / "dist").iterdir()
    assert built.stat().st_size < MOST_WHEEL_BYTES
    print(f"{built.name}: {built.stat().st_size / 1e6:.1f} MB")
    return built


def check(way, folder):
    venv.create(folder / "env", with_pip=True)
    python = folder / "env" / "bin" / "python"
    run(python, "-m", "pip", "install", "--quiet", source(way, folder), cwd=folder)

    def waldvision(*words):
        return json.loads(run(python.with_name("waldvision"), *words, cwd=folder))

    Image.fromarray(astronaut()).save(folder / "photo.jpg")
    save(folder / "data", scenes(0, 30))
    models = waldvision("info")["models"]
    assert models == ["face", "hessian-laplace", "kadir-brady"]
    found = [waldvision("detect", "photo.jpg", "-m", name, "--draw", "out") for name in models]
    assert all(line["detections"] for line in found)
    assert overlap(found[0]["detections"][0]["box"], ASTRONAUT_FACE) > 0.7
    waldvision("train", "data", "-l", "ring", "--stages", "50", "-o", "ring", "--quiet")
    assert waldvision("evaluate", "data", "-m", "ring", "--quiet")["average_precision"] > 0.9
    assert len(waldvision("propose", "photo.jpg", "--top", "9")["boxes"]) == 9
    for program in (LIGHT_IMPORT, LIBRARY):
        run(python, "-c", program, cwd=folder)
    print(f"{way}: works")


if __name__ == "__main__":
    for way in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as folder:
            check(way, Path(folder))
