"""An image as a graph of superpixels, with features for its nodes and edges."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from waldvision.data.arrays import Floats, as_real
from waldvision.data.images import Pixels, zoomed
from waldvision.search.vocabulary import VisualWords
from waldvision.segment.energy import Energy
from waldvision.segment.superpixels import adjacency, felzenszwalb

#: Images are described at this longer side, so that texture has one scale.
_SIDE = 320
#: Centres, across and down, of the bumps that encode a place.
_PLACES = np.linspace(0, 1, 7)
#: Colour distances at which two superpixels count as alike.
_LIKENESSES = np.array([10.0, 25.0, 60.0])
EDGE_FEATURES = 1 + len(_LIKENESSES)


def working_image(pixels: Pixels) -> Pixels:
    small = np.atleast_3d(zoomed(pixels, _SIDE / max(pixels.shape[:2])))
    return np.broadcast_to(small, (*small.shape[:2], 3))


def resampled(values: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """The nearest value for each pixel of another shape."""
    rows, columns = (
        ((np.arange(new) + 0.5) * old / new).astype(int)
        for old, new in zip(values.shape[:2], shape[:2], strict=True)
    )
    return np.asarray(values.take(rows, 0).take(columns, 1))


@dataclass(frozen=True, eq=False)
class Regions:
    """``labels`` has each pixel's node, and ``areas`` each node's share of the image."""

    labels: NDArray[Any]
    areas: Floats
    edges: NDArray[np.uint32]
    node_features: Floats
    edge_features: Floats

    @classmethod
    def of(
        cls, pixels: Pixels, words: VisualWords, count: int, superpixels: ArrayLike | None
    ) -> Self:
        small = working_image(pixels)
        labels: NDArray[Any]
        if superpixels is None:
            labels = felzenszwalb(small, scale=20, min_size=round(small[..., 0].size / count / 4.4))
        elif (labels := as_real(superpixels, "superpixels")).shape != pixels.shape[:2]:
            raise ValueError(
                f"superpixels must have the image's shape, {pixels.shape[:2]}, not {labels.shape}"
            )
        else:
            labels = np.unique(labels, return_inverse=True)[1].reshape(labels.shape)
        flat, (edges, lengths) = labels.ravel().astype(np.intp), adjacency(labels)
        sizes = np.bincount(flat)
        down, across = (np.indices(labels.shape).reshape(2, -1) + 0.5) / np.array(labels.shape)[
            :, None
        ]
        x, y, *channels = (
            np.bincount(flat, values) / sizes
            for values in (across, down, *resampled(small, labels.shape).reshape(-1, 3).T)
        )
        colors, areas = np.transpose(channels), sizes / sizes.sum()

        counts = np.zeros((len(sizes), len(words)))
        for layer in np.moveaxis(resampled(words.word_map(small), labels.shape), 2, 0):
            counts += np.bincount(flat * len(words) + layer.ravel(), minlength=counts.size).reshape(
                counts.shape
            )
        around = counts.copy()
        np.add.at(around, edges.ravel(), counts[edges[:, ::-1].ravel()])
        textures = [np.sqrt(own / own.sum(1, keepdims=True)) for own in (counts, around)]
        bumps_x, bumps_y = (
            np.exp(-0.5 * np.square((axis[:, None] - _PLACES) / _PLACES[1] / 0.6))
            for axis in (x, y)
        )
        places = (bumps_x[:, None] * bumps_y[:, :, None]).reshape(len(sizes), -1)
        nodes = np.c_[
            *textures, places, _color_odds(labels, colors, areas, x, y), np.ones(len(sizes))
        ]

        distances = np.linalg.norm(colors[edges[:, 0]] - colors[edges[:, 1]], axis=1)
        alike = np.c_[np.ones(len(edges)), np.exp(-distances[:, None] / _LIKENESSES)]
        return cls(
            labels,
            areas,
            edges.astype(np.uint32),
            areas[:, None] * nodes,
            alike * lengths[:, None] / np.sqrt(sizes.sum()) / 20,
        )

    def energy(self, weights: Floats, extra_costs: Floats | float = 0.0) -> Energy:
        costs = extra_costs - self.node_features @ weights[EDGE_FEATURES:]
        return Energy(costs, self.edges, self.edge_features @ weights[:EDGE_FEATURES])

    def joint_feature(self, foreground: NDArray[np.bool_]) -> Floats:
        cut = foreground[self.edges[:, 0]] != foreground[self.edges[:, 1]]
        return np.concatenate([-(cut @ self.edge_features), foreground @ self.node_features])


def _color_odds(
    labels: NDArray[Any], colors: Floats, areas: Floats, x: Floats, y: Floats
) -> Floats:
    """How much more each colour belongs to the middle of this image than to its border."""
    border = np.bincount(
        np.r_[labels[0], labels[-1], labels[:, 0], labels[:, -1]], minlength=len(areas)
    )
    middle = areas * np.exp(-(np.square(x - 0.5) + np.square(y - 0.5)) / 0.05)
    # A sample of the nodes stands for each, so that time is linear in their number.
    columns = []
    for prior in (border, middle):
        some = np.searchsorted(prior.cumsum() / prior.sum(), (np.arange(256) + 0.5) / 256)
        distances = np.linalg.norm(colors[:, None] - colors[some], axis=2)
        columns.append([np.exp(-distances / likeness).mean(1) + 0.005 for likeness in _LIKENESSES])
    outer, inner = np.array(columns)
    return np.asarray(np.r_[np.log(inner / outer), np.sqrt(inner), np.sqrt(outer)].T)
