"""Localized retrieval beside searching each image in turn, and beside whole-image histograms.

python benches/peers/retrieval.py ../shared/data/objects
"""

import runpy
import sys
import time
from itertools import islice, product
from pathlib import Path
from typing import Any

import numpy as np
from timing import print_table

import waldvision as wv
from waldvision import _core, search
from waldvision.search.options import settings

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples/find_logos.py"))


def average_precision(ranking: Any, brands: Any, query: int) -> float:
    hits = brands[ranking[ranking != query]] == brands[query]
    return float(
        (hits.cumsum() / np.arange(1, len(hits) + 1))[hits].sum()
        / ((brands == brands[query]).sum() - 1)
    )


def accuracy(index: search.ImageIndex, logos: Any, words: list[search.Words]) -> None:
    """Every second logo photo is a query. Rankings are cut at 100 images."""
    brands, length = (
        np.array([brand for brand, _ in logos.values()] + [""] * (len(words) - len(logos))),
        len(index.extractor),
    )
    wholes = np.array([own.histogram(length) / len(own) for own in words], np.float32)
    rows = []
    for query, (_, box) in islice(enumerate(logos.values()), 0, None, 2):
        counts = words[query].histogram(length, box)
        rankings = [index.query(words[query], box, k=101).images]
        rankings += [
            np.argsort(-np.minimum(wholes, q).sum(1))[:101]
            for q in (counts / counts.sum(), wholes[query])
        ]
        rows.append([average_precision(ranking, brands, query) for ranking in rankings])
    print_table(
        ["mAP: best boxes", "Query box against whole images", "Whole against whole"],
        [np.mean(rows, 0).round(3)],
    )


def speed(
    index: search.ImageIndex, logos: Any, words: list[search.Words], queries: int
) -> list[str]:
    wv.set_num_threads(1)
    times = []
    for query, (_, box) in islice(enumerate(logos.values()), 0, None, len(logos) // queries):
        start = time.perf_counter()
        found = index.query(words[query], box, k=10)
        middle = time.perf_counter()
        counts = words[query].histogram(len(index.extractor), box).astype(float)
        asked = _core.Query(counts, False, max(1, counts.sum() / 2))
        each = _core.best_boxes(
            [((entry.words, asked), None) for entry in index._entries], settings({})
        )
        times.append([middle - start, time.perf_counter() - middle])
        assert (
            found.scores.tolist() == sorted((results[0][1] for results in each), reverse=True)[:10]
        )
    wv.set_num_threads(2)
    ours, theirs = np.transpose(times)
    return [
        str(len(index)),
        f"{np.median(ours):.2f}",
        f"{np.median(theirs):.1f}",
        f"{np.median(theirs / ours):.1f}",
        f"{theirs.sum() / ours.sum():.1f}",
    ]


def main(root: Path) -> None:
    logos, others = EXAMPLE["read_logos"](root), sorted(root.glob("voc2007/JPEGImages/*.jpg"))
    photos = [*logos, *others][:1000]
    index = search.ImageIndex(EXAMPLE["learn_words"](photos))
    words = list(map(index.extractor, photos))
    index.extend(words)
    accuracy(index, logos, words)
    header = ["Images", "Median s", "Each in turn", "Times faster: median", "In total"]
    print_table(header, [speed(index, logos, words, 16)])
    # There are only so many photos, so the rest are turned, mirrored and cropped copies.
    views = product((0, 25), (1, -1), range(4), others)
    index.extend(
        np.rot90(wv.read_image(path)[crop:, crop:][:, ::flip], turns)
        for crop, flip, turns, path in islice(views, len(others), len(others) + 9000)
    )
    print_table(header, [speed(index, logos, words, 4)])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
