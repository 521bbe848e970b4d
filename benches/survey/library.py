"""The features, through Python."""

import contextlib
import io
import warnings
from functools import cache, partial
from typing import Any

import cv2
import dlib
import numpy as np
from inputs import (
    FRAMES,
    HAAR,
    Rivals,
    Size,
    case,
    clip_frames,
    folder,
    grey,
    labelled,
    other_view,
    photo,
    random_boxes,
    rings,
    saved,
    target,
)
from multiclass import Multiclass
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from skimage import segmentation
from sklearn import cluster, datasets, ensemble
from subwindows import kadane

import two_views
import waldvision as wv
from structured import ForDlib
from waldvision import search

warnings.simplefilter("ignore")
FACE, CASCADE = wv.Detector.pretrained("face"), cv2.CascadeClassifier(HAAR)
ROWS = 50, 2000, 20_000


def haar(pixels: Any) -> Any:
    return CASCADE.detectMultiScale(pixels, 1.2, 3, minSize=(24, 24))


def quietly(call: Any, *arguments: Any) -> Any:
    with contextlib.redirect_stdout(io.StringIO()):
        return call(*arguments)


def _images() -> None:
    forms = {
        "grey": grey,
        "RGB": photo,
        "16 bits": lambda size: grey(size).astype(np.uint16) * 16,
        "float RGB": lambda size: photo(size) / 255,
        "a turned view": lambda size: np.rot90(np.rot90(photo(size)).copy(), -1),
    }
    for name, form in forms.items():

        @case(f"`detect`, {name}", peer="OpenCV Haar" * (name in ("grey", "RGB")))
        def _(size: Size, form: Any = form) -> Rivals:
            ours = partial(FACE.detect, pixels := form(size))
            return (ours, partial(haar, pixels)) if form in (grey, photo) else (ours,)

    for suffix in ("jpg", "png"):

        @case(f"`read_image`, {suffix}", peer="`cv2.imread`")
        def _(size: Size, suffix: str = suffix) -> Rivals:
            path = saved(photo(size), f"photo.{suffix}")
            return partial(wv.read_image, path), partial(cv2.imread, path)


_images()


@case("`detect_batch`, JPEG files", "20 of 640x480", "OpenCV Haar", (1, 20, 200))
def _(count: int) -> Rivals:
    paths = list(map(str, folder(count).iterdir()))
    return partial(FACE.detect_batch, paths), lambda: [haar(cv2.imread(p, 0)) for p in paths]


@case("`Detector.score`", "1,000 boxes", sizes=(1, 1000, 10_000))
def _(count: int) -> Rivals:
    return [partial(FACE.score, photo(FRAMES[1]), random_boxes(count, FRAMES[1]))]


@case("`CascadeClassifier`", peer="OpenCV")
def _(size: Size) -> Rivals:
    return [
        partial(one.detectMultiScale, grey(size))
        for one in (wv.opencv.CascadeClassifier(HAAR), CASCADE)
    ]


@case(
    "Loading a cascade",
    "alt2, 540 kB",
    "OpenCV",
    ("eye", "frontalface_alt2", "frontalface_alt_tree"),
)
def _(name: str) -> Rivals:
    path = f"{cv2.data.haarcascades}haarcascade_{name}.xml"
    return partial(wv.load_model, path), partial(cv2.CascadeClassifier, path)


@case("`IntegralImage`", peer="`cv2.integral2`")
def _(size: Size) -> Rivals:
    theirs = partial(cv2.integral2, grey(size), sdepth=cv2.CV_64F)
    return partial(wv.IntegralImage, grey(size), squares=True), theirs


@case("`draw_detections`")
def _(size: Size) -> Rivals:
    found = wv.Detections(random_boxes(10, size), np.ones(10), np.full(10, "face"))
    return [partial(wv.plot.draw_detections, photo(size), found)]


def _datasets() -> None:
    for form in ("coco", "voc", "yolo", "csv"):
        peer = "pycocotools, which checks no image or box" * (form == "coco")

        @case(f"`read_dataset`, {form}", "1,000 images", peer, (10, 1000, 10_000))
        def _(count: int, form: str = form) -> Rivals:
            root = labelled(count, form)
            theirs = [partial(quietly, COCO, str(root / "labels.json"))] * (form == "coco")
            return [partial(wv.read_dataset, root), *theirs]


_datasets()


@case("`write_detections`, coco", "1,000 images", sizes=(10, 1000, 10_000))
def _(count: int) -> Rivals:
    paths = list(folder(count, FRAMES[0]).iterdir())
    found = [wv.Detections(random_boxes(7, FRAMES[0]), np.ones(7), np.full(7, "cat"))] * count
    return [partial(wv.write_detections, "found.json", paths, found)]


@case("`evaluate`", "1,000 small images", "`detect_batch`, then pycocotools", (10, 1000, 10_000))
def _(count: int) -> Rivals:
    root = labelled(count, "coco")
    data, truth = wv.read_dataset(root), quietly(COCO, str(root / "labels.json"))
    options = {"threshold": -np.inf, "min_size": 12}

    def theirs() -> None:
        found = FACE.detect_batch([sample.path for sample in data], **options)
        rows = [
            [image, *box[:2], *(box[2:] - box[:2]), score, 1]
            for image, one in enumerate(found, 1)
            for box, score in zip(one.boxes, one.scores, strict=True)
        ]
        judge = COCOeval(truth, truth.loadRes(np.array(rows)), "bbox")
        judge.params.catIds, judge.params.iouThrs = [1], np.array([0.5])
        judge.params.areaRng = judge.params.areaRng[:1]
        judge.evaluate()
        judge.accumulate()

    return partial(wv.evaluate, FACE, data, label="cat", **options), partial(quietly, theirs)


@case("`train_detector`", "100 objects", "dlib", (10, 100, 1000))
def _(count: int) -> Rivals:
    options = dlib.simple_object_detector_training_options()
    options.detection_window_size, options.num_threads = 32 * 32, wv.num_threads()
    # dlib refuses boxes at an image's edge.
    images = [np.pad(one.read(), [(20, 20), (20, 20), (0, 0)], "edge") for one in rings(count)]
    squares = [
        [dlib.centered_rect(dlib.rectangle(*one.boxes[0].astype(int) + 20).center(), side, side)]
        for one in rings(count)
        for side in [round(np.sqrt(np.prod(one.boxes[0, 2:] - one.boxes[0, :2])))]
    ]
    theirs = partial(dlib.train_simple_object_detector, images, squares, options)
    return partial(wv.train_detector, rings(count)), theirs


@case("`emulate`", "100 images", sizes=(12, 100, 1000))
def _(count: int) -> Rivals:
    from remote_tasks import red_box

    return [partial(wv.emulate, red_box, [one.read() for one in rings(count)])]


def _geometry() -> None:
    fast = cv2.USAC_FAST
    peers = {
        "homography": lambda a, b: cv2.findHomography(a, b, fast, 3, None, 100_000, 0.999),
        "affine": lambda a, b: cv2.estimateAffine2D(a, b, None, fast, 3, 100_000, 0.999),
        "fundamental": lambda a, b: cv2.findFundamentalMat(a, b, fast, 1, 0.999, 100_000),
        "essential": lambda a, b: cv2.findEssentialMat(
            a,
            b,
            two_views.K1,
            np.zeros(4),
            two_views.K2,
            np.zeros(4),
            method=fast,
            prob=0.999,
            threshold=1,
        ),
    }
    for model, peer in peers.items():

        @case(f"`find_{model}`", "2,000 matches, half right", "USAC_FAST", ROWS)
        def _(count: int, model: str = model, peer: Any = peer) -> Rivals:
            pair = two_views.views(model, count // 2, count // 2, seed=11)
            order = np.random.default_rng(0).permutation(count)
            points = pair.x1[order], pair.x2[order]
            return partial(two_views.find, model, *points), partial(peer, *points)


_geometry()


@case("`find_batch`", "100 pairs of 500 matches", sizes=(1, 100, 1000))
def _(count: int) -> Rivals:
    pairs = [two_views.views("homography", 250, 250, seed=seed) for seed in range(count)]
    return [partial(wv.find_batch, "homography", [(pair.x1, pair.x2) for pair in pairs])]


@case("`verify_matches`")
def _(size: Size) -> Rivals:
    images = photo(size), other_view(size)
    return [partial(wv.verify_matches, *images, *wv.matching.sift_matches(*images))]


@case("`match_images`", peer="OpenCV SIFT, ratio test, USAC")
def _(size: Size) -> Rivals:
    images = photo(size), other_view(size)

    def theirs() -> Any:
        sift = cv2.SIFT.create(8000, contrastThreshold=0.02)
        (first, own), (second, other) = (sift.detectAndCompute(one, None) for one in images)
        pairs = cv2.BFMatcher().knnMatch(own, other, 2)
        good = [best for best, rival in pairs if best.distance < 0.8 * rival.distance]
        x1, x2 = np.stack([(first[m.queryIdx].pt, second[m.trainIdx].pt) for m in good], 1)
        return cv2.findHomography(x1, x2, cv2.USAC_FAST)

    return partial(wv.match_images, *images), theirs


def heat(size: Size) -> Any:
    """Positive on red things."""
    red, green, _ = np.moveaxis(photo(size) / 255, 2, 0)
    return red - green - 0.25


@case("`best_box`", peer="Vectorised Kadane")
def _(size: Size) -> Rivals:
    weights = heat(size)
    return partial(wv.best_box, weights), kadane(weights)[1]


@case("`best_box`, with size limits")
def _(size: Size) -> Rivals:
    return [partial(wv.best_box, heat(size), min_size=size[1] / 8, max_size=size[1] / 2)]


@case("`best_boxes`, ten")
def _(size: Size) -> Rivals:
    return [partial(wv.best_boxes, heat(size), 10)]


@case("`best_box`, `VideoSum`", "30 frames of 160x120", sizes=((32, 24), (160, 120), (506, 380)))
def _(size: Size) -> Rivals:
    frames = [np.roll(heat(size), step * size[0] // 100, 1) for step in range(30)]
    return [partial(wv.best_box, search.VideoSum(frames))]


@cache
def extractor() -> search.VisualWords:
    return search.VisualWords.learn([photo(FRAMES[1], seed) for seed in range(6)], 256)


@case("`VisualWords`")
def _(size: Size) -> Rivals:
    return [partial(extractor(), photo(size))]


def _qualities() -> None:
    def pyramid(words: search.Words, query: Any) -> Any:
        weights = np.log((query + 1) / (query + 1).sum() * len(query))
        return search.SpatialPyramid(words, np.tile(weights, (5, 1)), 2)

    for name, quality in {"SpatialPyramid": pyramid, "ChiSquare": search.ChiSquare}.items():

        @case(f"`best_box`, `{name}`", "640x480, in cells of 16")
        def _(size: Size, quality: Any = quality) -> Rivals:
            words = extractor()(photo(size))
            cells = search.Words(words.points // 16, words.words)
            query = words.histogram(256, target(size))
            return [partial(wv.best_box, quality(cells, query))]


_qualities()


@case("`Vocabulary.learn`", "20,000 descriptors", "scikit-learn", (500, 20_000, 200_000))
def _(count: int) -> Rivals:
    points = search.dense_descriptors(photo(FRAMES[2])).reshape(-1, 72)[:count]
    theirs = cluster.KMeans(256, init="random", n_init=1, max_iter=12, random_state=0)
    return partial(search.Vocabulary.learn, points, 256), partial(theirs.fit, points)


@case("`ImageIndex.query`", "100 images", sizes=(2, 100, 1000))
def _(count: int) -> Rivals:
    index, size = search.ImageIndex(extractor()), (320, 240)
    index.extend(photo(size, seed + 1) for seed in range(count))
    return [partial(index.query, photo(size), target(size))]


@case("`ShapeModel.search`")
def _(size: Size) -> Rivals:
    model = search.ShapeModel.learn([(extractor()(photo(FRAMES[1])), [target(FRAMES[1])])])
    return [partial(model.search, extractor()(photo(size)))]


@case("`StructuredSVM`", "500 examples", "dlib", (20, 500, 5000))
def _(count: int) -> Rivals:
    X, y = datasets.make_blobs(count, 20, centers=5, cluster_std=9, random_state=0)
    problem, X = Multiclass(list(range(5))), X / 10
    svm = wv.structured.StructuredSVM(problem, C=100 / count, tol=0.01)
    gap = 0.01 * svm.fit(X, y).objective_ / 100
    theirs = partial(dlib.solve_structural_svm_problem, ForDlib(problem, X, y, 100 / count, gap))
    return partial(svm.fit, X, y), theirs


@case("`train_localizer`", "50 objects", sizes=(6, 50, 500))
def _(count: int) -> Rivals:
    return [partial(wv.train_localizer, rings(count))]


@case("`Localizer.detect`")
def _(size: Size) -> Rivals:
    return [partial(_localizer().detect, photo(size))]


@cache
def _localizer() -> wv.Localizer:
    return wv.train_localizer(rings(20))


@case("`felzenszwalb`", peer="scikit-image")
def _(size: Size) -> Rivals:
    theirs = partial(segmentation.felzenszwalb, photo(size), 100, 0.8, 50)
    return partial(wv.segment.felzenszwalb, photo(size)), theirs


def _graph(size: Size) -> tuple[Any, ...]:
    labels = wv.segment.felzenszwalb(photo(size), scale=50, min_size=200)
    edges, lengths = wv.segment.adjacency(labels)
    return -np.bincount(labels.ravel(), heat(size).ravel()), edges, 0.1 * lengths


@case("`graph_cut`", "Superpixels of 640x480")
def _(size: Size) -> Rivals:
    return [partial(wv.segment.graph_cut, *_graph(size))]


@case("`segment_connected`, at most 10 s", "Superpixels of 640x480")
def _(size: Size) -> Rivals:
    return [partial(wv.segment_connected, *_graph(size), time_limit=10)]


def _masked(count: int) -> tuple[list[Any], list[Any]]:
    images = [photo((320, 240), seed) for seed in range(count)]
    return images, [pixels[..., 0] > 1.4 * pixels[..., 1] for pixels in images]


@case("`train_segmenter`", "20 images", sizes=(2, 20, 200))
def _(count: int) -> Rivals:
    return [partial(wv.segment.train_segmenter, *_masked(count))]


@case("`Segmenter.segment`")
def _(size: Size) -> Rivals:
    return [partial(wv.segment.train_segmenter(*_masked(4)).segment, photo(size))]


@case("`selective_search`", peer="OpenCV, at as many pixels")
def _(size: Size) -> Rivals:
    def theirs() -> Any:
        zoom = min(1, np.sqrt(250_000 / np.prod(size)))
        peer = cv2.ximgproc.segmentation.createSelectiveSearchSegmentation()
        peer.setBaseImage(cv2.resize(photo(size), None, fx=zoom, fy=zoom))
        peer.switchToSelectiveSearchFast()
        return peer.process()

    return partial(wv.selective_search, photo(size)), theirs


@case("`track`", "30 frames of 640x480", "OpenCV KCF")
def _(size: Size) -> Rivals:
    frames, (left, top, right, bottom) = clip_frames(size), target(size)

    def theirs() -> None:
        tracker = cv2.TrackerKCF.create()
        tracker.init(frames[0], (left, top, right - left, bottom - top))
        for frame in frames[1:]:
            tracker.update(frame)

    return lambda: list(wv.track(frames, [target(size)])), theirs


@case("`hessian_laplace`", peer="OpenCV's SIFT detector")
def _(size: Size) -> Rivals:
    pixels = grey(size)
    return partial(wv.keypoints.hessian_laplace, pixels), partial(cv2.SIFT.create().detect, pixels)


@case("`kadir_brady`")
def _(size: Size) -> Rivals:
    return [partial(wv.keypoints.kadir_brady, grey(size))]


@case("`repeatability`")
def _(size: Size) -> Rivals:
    points = wv.keypoints.hessian_laplace(grey(size))
    return [partial(wv.keypoints.repeatability, points, points, np.eye(3), size, size)]


@case("`SPRT.run`", "10,000 sequences", sizes=(1, 10_000, 100_000))
def _(count: int) -> Rivals:
    observations = np.random.default_rng(0).random((count, 100)) < 0.7
    return [partial(wv.SPRT.bernoulli(positive=0.7, negative=0.3).run, observations)]


def _tables() -> None:
    for name in ("AdaBoost", "WaldBoost", "WaldTree"):
        for step in ("fit", "predict"):

            @case(f"`{name}Classifier.{step}`", "2,000 x 30", "scikit-learn's AdaBoost", ROWS)
            def _(count: int, name: str = name, step: str = step) -> Rivals:
                X, y = datasets.make_classification(count, 30, n_informative=10, random_state=0)
                models = getattr(wv.estimators, f"{name}Classifier"), ensemble.AdaBoostClassifier
                models = [model(n_estimators=50) for model in models]
                if step == "fit":
                    return [partial(model.fit, X, y) for model in models]
                return [partial(model.fit(X[:2000], y[:2000]).predict, X) for model in models]


_tables()
