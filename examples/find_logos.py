"""Finds a logo among other photos, from one box.

python examples/find_logos.py ../shared/data/objects logos.png
"""

import csv
import sys
from pathlib import Path
from typing import Any

import waldvision as wv
from waldvision import search


def read_logos(root: Path) -> dict[Path, tuple[str, list[float]]]:
    """Each photo's brand and its first box."""
    logos: dict[Path, Any] = {}
    with (root / "logos/boxes.csv").open() as file:
        for name, brand, *box in list(csv.reader(file))[1:]:
            logos.setdefault(root / "logos/images" / name, (brand, list(map(float, box))))
    return logos


def learn_words(photos: list[Path]) -> search.VisualWords:
    return search.VisualWords.learn(photos, 4096, bins=(3, 6), color=True)


if __name__ == "__main__":
    root = Path(sys.argv[1])
    logos = read_logos(root)
    photos = [*logos, *sorted(root.glob("voc2007/JPEGImages/*.jpg"))][:1000]
    index = search.ImageIndex(learn_words(photos))
    index.extend(photos)

    query, box = next((path, box) for path, (brand, box) in logos.items() if brand == "Starbucks")
    found = index.query(query, box, k=5)
    print(*zip(found.names, found.scores.round(3), strict=True), sep="\n")
    panels = [
        wv.plot.draw_boxes(name, [edges])
        for name, edges in zip(found.names, found.boxes, strict=True)
    ]
    wv.plot.side_by_side(panels, 140).save(sys.argv[2])
