import gzip
import json
import pickle
import re
import xml.etree.ElementTree as ET
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
from skimage import data

import waldvision as wv
from support import ASTRONAUT_FACE, clutter, every_runtime, overlap
from waldvision.opencv import CascadeClassifier, groupRectangles

HAAR = sorted(Path(cv2.data.haarcascades).glob("*.xml"))
#: The wheel has no LBP files. Debian's opencv-data has them, and scikit-image has one.
LBP = sorted(Path("/usr/share/opencv4/lbpcascades").glob("*.xml")) or [
    Path(data.lbp_frontal_face_cascade_filename())
]
ALT2 = Path(cv2.data.haarcascades, "haarcascade_frontalface_alt2.xml")
OLD = next(path for path in HAAR if "16stages" in path.name)


@pytest.fixture(autouse=True)
def _opencv_in_order():
    cv2.setNumThreads(1)


def shortened(path, stages):
    root = ET.parse(path).getroot()
    del root[0].find("stages")[stages:]
    return root


def as_xml(root):
    return b'<?xml version="1.0"?>\n' + ET.tostring(root)


def assert_like_opencv(path, image, **options):
    ours, theirs = CascadeClassifier(path), cv2.CascadeClassifier(str(path))
    expected = [
        *theirs.detectMultiScale3(image, outputRejectLevels=True, **options),
        *theirs.detectMultiScale2(image, **options),
    ]
    for _ in every_runtime():
        found = [
            *ours.detectMultiScale3(image, outputRejectLevels=True, **options),
            *ours.detectMultiScale2(image, **options),
        ]
        for own, other in zip(found, expected, strict=True):
            np.testing.assert_array_equal(own, other, strict=True)
    return len(expected[0])


@pytest.mark.parametrize("path", HAAR + LBP, ids=lambda path: path.stem)
def test_stock_cascades_equal_opencv(path, astronaut, tmp_path):
    rng = np.random.default_rng(len(path.name))
    assert_like_opencv(path, np.ascontiguousarray(astronaut[20:220, 130:310, ::-1]), minNeighbors=0)
    (short := tmp_path / "short.xml").write_bytes(as_xml(shortened(path, 4)))
    hits = 0
    for image in (astronaut[::3, ::2], data.camera()[100:250, 200:], clutter(rng, 141, 133, 4)):
        image = image[: rng.integers(100, 200), : rng.integers(100, 200)].copy()
        sizes = {
            "minSize": (int(rng.integers(50)), 0),
            "maxSize": (int(rng.choice([0, 30, 70])), 90),
        }
        hits += assert_like_opencv(
            short, image, scaleFactor=rng.choice([1.07, 1.25, 2**0.5, 2]), minNeighbors=0
        )
        assert_like_opencv(
            short, image, scaleFactor=1.15, minNeighbors=int(rng.integers(1, 5)), **sizes
        )
    assert hits > 0


def random_cascade(rng, kind):
    """Trees, large windows, odd weights and tied sums, which stock files hardly have."""
    width, height = (int(side) for side in rng.choice([6, 13, 24, 70], 2))

    def rect(tilted):
        if kind == "LBP":
            w, h = rng.integers(1, width // 3 + 1), rng.integers(1, height // 3 + 1)
            return f"{rng.integers(width - 3 * w + 1)} {rng.integers(height - 3 * h + 1)} {w} {h}"
        if tilted:
            w, h = rng.integers(1, min(width, height) // 2 + 1, 2)
            return f"{rng.integers(h, width - w + 1)} {rng.integers(height - w - h + 1)} {w} {h}"
        w, h = rng.integers(1, width + 1), rng.integers(1, height + 1)
        return f"{rng.integers(width - w + 1)} {rng.integers(height - h + 1)} {w} {h}"

    def feature(tilted):
        if kind == "LBP":
            return f"<_><rect>{rect(False)}</rect></_>"
        weights = [[-1, 1], [-1, 2, 2], [-0.5, 1.25], [-1, 90]][
            rng.choice(4, p=[0.5, 0.3, 0.1, 0.1])
        ]
        rects = "".join(f"<_>{rect(tilted)} {float(w)}</_>" for w in weights)
        return f"<_><rects>{rects}</rects><tilted>{tilted}</tilted></_>"

    def tree(shape):
        tests = (
            rng.integers(-(2**31), 2**31, 8)
            if kind == "LBP"
            else [rng.normal() * rng.choice([0, 0.02, 1, 1e9])]
            for _ in shape
        )
        nodes = " ".join(
            f"{children} {rng.integers(12)} {' '.join(map(str, test))}"
            for children, test in zip(shape, tests, strict=True)
        )
        leaves = " ".join(map(str, rng.normal(0, 2, len(shape) + 1).round(rng.choice([0, 5]))))
        return f"<_><internalNodes>{nodes}</internalNodes><leafValues>{leaves}</leafValues></_>"

    shapes = [
        ["0 -1"],
        ["-1 0"],
        ["0 1", "-1 -2"],
        ["2 -3", "0 -1", "-2 1"],
        ["1 2", "0 -1", "-2 -3"],
    ][: rng.choice([2, 5])]

    def stage():
        trees = "".join(tree(shapes[rng.integers(len(shapes))]) for _ in range(4))
        threshold = f"<stageThreshold>{rng.integers(-7, 0)}.</stageThreshold>"
        return f"<_>{threshold}<weakClassifiers>{trees}</weakClassifiers></_>"

    return f"""<?xml version="1.0"?>
        <opencv_storage><c><stageType>BOOST</stageType><featureType>{kind}</featureType>
        <height>{height}</height><width>{width}</width>
        <featureParams><maxCatCount>{256 * (kind == "LBP")}</maxCatCount></featureParams>
        <stages>{stage()}{stage()}{stage()}</stages>
        <features>{"".join(feature(rng.integers(2)) for _ in range(12))}</features>
        </c></opencv_storage>""".replace("><", ">\n<")


@pytest.mark.parametrize("kind", ["HAAR", "LBP"])
def test_random_cascades_equal_opencv(kind, tmp_path):
    rng, hits = np.random.default_rng(0), []
    for _ in range(80):
        (path := tmp_path / "random.xml").write_text(random_cascade(rng, kind))
        image = clutter(rng, *rng.integers(5, 130, 2))
        image = image if rng.random() < 0.5 else (image > 128) * np.uint8(255)
        hits.append(assert_like_opencv(path, image, scaleFactor=1.5, minNeighbors=0))
    assert np.count_nonzero(hits) > 15


def test_an_image_of_many_bands_equals_opencv(astronaut, tmp_path):
    (short := tmp_path / "short.xml").write_bytes(as_xml(shortened(ALT2, 8)))
    assert (
        assert_like_opencv(
            short, np.tile(astronaut[..., 1], (2, 2))[:901], scaleFactor=1.6, minNeighbors=0
        )
        > 100
    )


def test_grouping_equals_opencv():
    rng = np.random.default_rng(0)
    for count, threshold, eps in zip(
        range(0, 300, 3),
        rng.integers(-1, 5, 100).tolist(),
        rng.choice([0, 0.2, 0.5], 100),
        strict=True,
    ):
        rects = (
            rng.integers(5, 90, (9, 4))[rng.integers(9, size=count)]
            + rng.integers(-4, 5, (count, 4))
        ).tolist()
        for own, other in zip(
            groupRectangles(rects, threshold, eps),
            cv2.groupRectangles(rects, threshold, eps),
            strict=True,
        ):
            np.testing.assert_array_equal(own, other, strict=True)


def test_loading_sharing_and_pickling(astronaut, tmp_path):
    (packed := tmp_path / "顔.xml.gz").write_bytes(gzip.compress(ALT2.read_bytes()))
    late = CascadeClassifier()
    assert pickle.loads(pickle.dumps(late)).empty()
    with pytest.raises(ValueError, match="empty"):
        late.detectMultiScale(astronaut)
    assert (late.load(str(packed)), late.empty(), late.getOriginalWindowSize()) == (
        True,
        False,
        (20, 20),
    )
    saved = b"\xef\xbb\xbf" + ALT2.read_bytes().replace(b"\n", b"\r\n").replace(
        b"<!--", b"<!-- \xe9 ", 1
    )
    classifiers = 4 * [late] + [pickle.loads(pickle.dumps(late)), wv.load_model(saved)]
    with ThreadPoolExecutor(4) as pool:
        for boxes in pool.map(lambda one: one.detectMultiScale(astronaut[..., ::-1]), classifiers):
            assert boxes.tolist() == [[177, 66, 97, 97]]
    assert late.detectMultiScale(astronaut[:5]) == late.detectMultiScale(astronaut[:0]) == ()


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (None, {}, "cv2.imread"),
        (np.zeros((30, 30)), {}, "uint8"),
        (np.zeros((30, 30), np.uint8), {"scaleFactor": np.nan}, "above 1"),
        (np.zeros((30, 30), np.uint8), {"scaleFactor": 1 + 1e-9}, "raise it"),
    ],
)
def test_bad_arguments_are_named(image, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        CascadeClassifier(ALT2).detectMultiScale(image, **options)


def test_it_serves_as_a_detector(astronaut, run, tmp_path):
    from toy_data import save

    cascade, labelled = (
        CascadeClassifier(ALT2),
        wv.read_dataset([(astronaut, [ASTRONAUT_FACE], ["face"])]),
    )
    found = cascade.detect(astronaut, region=(100, 20, 400, 300))
    assert (len(found), overlap(found.boxes[0], ASTRONAUT_FACE) > 0.8) == (1, True)
    assert (
        len(cascade.detect(astronaut, max_size=10))
        == len(cascade.detect(astronaut, min_size=600))
        == 0
    )
    save(tmp_path / "data", labelled)
    assert (
        json.loads(
            run("evaluate", tmp_path / "data", "-m", ALT2, "--report", tmp_path / "r.html")[1]
        )["average_precision"]
        == 1
    )
    assert json.loads(run("detect", tmp_path / "data", "-m", ALT2)[1])["detections"][0]["box"] == [
        177,
        66,
        274,
        163,
    ]


@pytest.mark.parametrize(
    ("path", "element", "text", "cause"),
    [
        (ALT2, "featureType", "HOG", "features are HOG"),
        (ALT2, "internalNodes", "0 1 99999 0.1 -1 -2 0 0.1", "feature 99999 is out of range"),
        (ALT2, "internalNodes", "0 2 0 0.1 -1 -2 0 0.1", "node 2 is out of range"),
        (ALT2, "internalNodes", "0 1 0 0.1 -1 -3 0 0.1", "leaf 3 is out of range"),
        (ALT2, "internalNodes", "0 1 0 0.1 1 -2 0 0.1", "cycle"),
        (ALT2, "internalNodes", "0 1 0 0.1 -1 -2 0", "stage 0, a list of nodes has 7"),
        (ALT2, "leafValues", "1 2", "2 nodes has 2 leaves"),
        (ALT2, "leafValues", "1 2 nan", "nan is not a finite"),
        (ALT2, "stageThreshold", "1e39", "not a finite"),
        (ALT2, "rects/_", "0 0 -1 1 1.", "from 0, not -1"),
        (ALT2, "rects/_", "10 0 11 1 1.", "outside the 20x20 window"),
        (ALT2, "width", "100000", "sides must be"),
        (OLD, "size", "64 3", "outside"),
        (LBP[0], "rect", "0 0 9 1", "outside"),
    ],
)
def test_malformed_files_are_refused_with_the_cause(path, element, text, cause):
    root = shortened(path, 2)
    root.find(f".//{element}").text = text
    with pytest.raises(ValueError, match=cause):
        CascadeClassifier(as_xml(root))


def test_a_tilted_rectangle_must_fit_as_it_is_turned():
    root = shortened(ALT2, 2)
    ET.SubElement(feature := root.find(".//features/_"), "tilted").text = "1"
    feature.find("rects/_").text = "2 0 3 3 -1."
    with pytest.raises(ValueError, match="feature 0 reaches outside"):
        CascadeClassifier(as_xml(root))


def test_other_files_are_refused_with_the_cause(tmp_path):
    whole = ALT2.read_bytes()
    for content, cause in [
        (b"\n<!DOCTYPE html><html><body>", "saved web page"),
        (b"404: Not Found", "not XML"),
        (whole[: whole.index(b"<features>")], "cut short"),
        (gzip.compress(whole)[:999], "compression"),
        (b"<opencv_storage>" + b"<a>" * 100_000, "nested too deeply"),
        (b"<opencv_storage><K>1</K></opencv_storage>", "no cascade"),
        (whole.replace(b"<rects>", b"<rects>" + 2 * b"<_>0 0 1 1 1.</_>", 1), "more than 3"),
    ]:
        (tmp_path / "a.xml").write_bytes(content)
        with pytest.raises(ValueError, match=f"a.xml: not a usable cascade: .*{cause}"):
            CascadeClassifier(tmp_path / "a.xml")
    with pytest.raises(FileNotFoundError, match="absent"):
        CascadeClassifier(tmp_path / "absent.xml")


def test_whatever_a_fuzzed_file_loads_as_scans_safely():
    rng, loaded = np.random.default_rng(0), 0
    files = [random_cascade(rng, kind).encode() for kind in 4 * ["HAAR", "LBP"]] + [
        as_xml(shortened(OLD, 2))
    ]
    odd, image = (
        b"0 1 2 3 -1 64 1024 1e38 -1e38 1e-45 0.5 4294967296 <_/> </_> &x; \xff".split(),
        clutter(rng, 80, 90),
    )
    for _ in range(1500):
        parts = re.split(rb"(?<=[> ])(-?\d[\d.e+-]*)", files[rng.integers(len(files))])
        for place in rng.integers(len(parts) // 2, size=rng.integers(1, 4)):
            parts[2 * place + 1] = odd[rng.integers(len(odd))]
        try:
            cascade = CascadeClassifier(b"".join(parts))
        except ValueError:
            continue
        cascade.detectMultiScale(image, 2, 0)
        loaded += 1
    assert 200 < loaded < 1400
