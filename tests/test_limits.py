"""Each limit in docs/limits.md is refused before the memory for it is asked for."""

import subprocess
import sys

import pytest
from PIL import Image

import waldvision as wv
from support import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on address space")

PRELUDE = """
import resource, zlib, numpy as np, waldvision as wv
from pathlib import Path
from waldvision import search
wv.set_num_threads(1)
face, small = wv.Detector.pretrained("face"), np.zeros((480, 640), np.uint8)
cascade = wv.load_model({seed!r})
def vast(*shape, dtype=np.uint8):
    return np.broadcast_to(np.zeros((), dtype), shape)
def file(name, head, size=0):
    with open(name, "wb") as out:
        out.write(head)
        out.truncate(max(size, len(head)))
    return name
def gzipped(size):
    packer = zlib.compressobj(1, wbits=31)
    return b"".join(packer.compress(bytes(2**20)) for _ in range(size >> 20)) + packer.flush()
diagonal = np.arange(30_000).repeat(2).reshape(-1, 2)
used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**29, used + 2**29))
try:
    {call}
except (MemoryError, ValueError) as error:
    print(type(error).__name__, error)
"""
REFUSED = {
    "face.detect(vast(30_000, 30_000))": "over the limit of 500000000 pixels",
    "face.detect(file('a.pgm', b'P5 24000 24000 255 '))": "a.pgm: over the limit on pixels",
    "face.detect(small, min_size=0.1)": "min_size",
    "wv.load_model(file('a', b'', 2**33))": "over 268435456 bytes",
    "wv.load_model(gzipped(2**30))": "over 67108864 bytes",
    "search.ImageIndex.load(file('a', b'', 2**37))": "over 68719476736 bytes",
    "wv.read_dataset(file('a.vec', b'\\xff\\xff\\xff\\x7f' * 3))": "not a .vec file",
    "cascade.detect(vast(30, 70_000))": "over the limit of 66000",
    "wv.IntegralImage(vast(30, 70_000))": "at most 66000",
    "wv.keypoints.hessian_laplace(vast(9000, 9000))": "over the limit",
    "wv.find_homography(*2 * [vast(2**27, 2, dtype=float)])": "at most 16777216",
    "wv.best_box(search.VideoSum(vast(3000, 480, 640, dtype=np.float32)))": "over the limit",
    "wv.best_box(search.PointSum(diagonal, np.ones(30_000)))": "over the limit",
    "wv.best_box(search.ChiSquare(search.Words(diagonal, diagonal[:, 0]), np.ones(30_000)))": "GiB",
    "wv.best_box(search.ChiSquare(search.Words([[1e6, 0]], [0]), [1]))": "at most 65535",
    "search.dense_descriptors(vast(2000, 2000), step=1, bins=[4] * 16)": "GiB",
    "search.Vocabulary.learn(small, 2**25)": "count must be",
    "wv.train_detector([], stages=10**6)": "stages must be",
    "wv.set_num_threads(10**6)": "1024",
}
#: Within the limits, but more than the cap allows. They must not end the process.
TOO_MUCH = [
    "wv.best_box(vast(40_000, 40_000, dtype=np.float32))",
    "wv.keypoints.hessian_laplace(vast(6000, 6000))",
    "wv.keypoints.kadir_brady(vast(16_000, 16_000))",
    "wv.segment.felzenszwalb(vast(10_000, 10_000))",
    "wv.IntegralImage(vast(10_000, 10_000))",
    "wv.best_box(vast(7000, 7000, dtype=np.float32), min_size=2)",
    "search.dense_descriptors(vast(2000, 2000), step=1)",
]


def capped(call, folder):
    seed = str(ROOT / "rust/core/tests/seeds/cascade_xml/haar.xml")
    program = PRELUDE.format(seed=seed, call=call)
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-500:]
    return done.stdout


@pytest.mark.parametrize("call", REFUSED)
def test_past_a_limit_is_refused_in_little_memory(call, tmp_path):
    printed = capped(call, tmp_path)
    assert printed.startswith("ValueError")
    assert REFUSED[call] in printed


@pytest.mark.parametrize("call", TOO_MUCH)
def test_running_out_of_memory_is_an_error(call, tmp_path):
    assert capped(call, tmp_path).startswith("MemoryError")


def test_the_largest_phone_photos_are_read_and_pillow_keeps_its_own_limit(tmp_path, monkeypatch):
    before = Image.MAX_IMAGE_PIXELS
    Image.new("L", (16_320, 12_240), 7).save(path := tmp_path / "200.jpg")
    assert wv.read_image(path).shape == (12_240, 16_320)
    assert before == Image.MAX_IMAGE_PIXELS
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    with pytest.raises(ValueError, match="over the limit on pixels"):
        wv.read_image(path)
