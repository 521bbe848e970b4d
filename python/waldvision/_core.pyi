from collections.abc import Callable, Sequence
from typing import Any, Self, TypeAlias, TypeVar, final

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "BOX_UNIT",
    "LEAVES",
    "MAX_FERNS",
    "MAX_FILE_BYTES",
    "MAX_PIXELS",
    "MAX_POINTS",
    "MAX_THREADS",
    "SCORE_UNIT",
    "VERSION",
    "Cascade",
    "Curves",
    "Model",
    "Options",
    "Query",
    "SearchOptions",
    "Table",
    "Tracker",
    "Vocabulary",
    "VoteMaps",
    "Window",
    "Words",
    "WorkingSet",
    "best_boxes",
    "best_labelling",
    "cap_simd_level",
    "column_histograms",
    "dense_descriptors",
    "felzenszwalb",
    "fit_pairs",
    "group_rectangles",
    "hessian_laplace",
    "integral_images",
    "intersection_kernel",
    "kadir_brady",
    "num_threads",
    "pack",
    "render",
    "retrieve",
    "selective_search",
    "separators",
    "set_num_threads",
    "simd_level",
    "simd_levels",
    "sliding_window",
    "solve_with_gram",
    "unpack",
    "update_trackers",
    "upper_bounds",
    "verify_matches",
    "with_threads",
]

_Bytes: TypeAlias = NDArray[np.uint8]
_Floats: TypeAlias = NDArray[np.float64]
_Indices: TypeAlias = NDArray[np.int64]

VERSION: str
MAX_PIXELS: int
MAX_POINTS: int
MAX_THREADS: int
MAX_FERNS: int
MAX_FILE_BYTES: int
LEAVES: int
SCORE_UNIT: float
BOX_UNIT: float

def simd_level() -> str: ...
def simd_levels() -> list[str]: ...
def cap_simd_level(name: str) -> None: ...

_R = TypeVar("_R")

def with_threads(most: int, work: Callable[[], _R]) -> _R: ...
def num_threads() -> int: ...
def set_num_threads(count: int) -> None: ...
def render(
    pictures: _Bytes, chosen: _Indices, poses: NDArray[np.float32], size: Sequence[int]
) -> _Bytes: ...

@final
class Options:
    def __new__(
        cls,
        min_size: float | None,
        max_size: float | None,
        region: Sequence[float] | None,
        scale_step: float | None,
        threshold: float | None,
        miss_rate: float | None,
        group: bool,
        clip: bool,
    ) -> Self: ...

@final
class Model:
    def __new__(cls, header: str, tables: Sequence[Sequence[bytes]]) -> Self: ...
    @staticmethod
    def from_bytes(data: bytes) -> Model: ...
    def to_bytes(self) -> bytes: ...
    def header(self) -> str: ...
    def tables(self) -> list[list[bytes]]: ...
    def detect(
        self, images: Sequence[tuple[_Bytes, bool]], options: Options
    ) -> list[tuple[_Floats, _Floats, _Indices, int, int]]: ...
    def score(self, pixels: _Bytes, bgr: bool, boxes: _Floats, index: int) -> _Floats: ...
    def classify(
        self, patches: _Bytes, index: int, miss_rate: float | None
    ) -> tuple[NDArray[np.bool_], NDArray[np.int16]]: ...
    def mine(
        self,
        scenes: Sequence[tuple[_Bytes, _Floats, _Floats]],
        variants: _Floats,
        seeds: NDArray[np.uint64],
        keep: float,
        limit: int,
        overlap: float,
    ) -> tuple[_Bytes, NDArray[np.int16], int, int]: ...

@final
class Window:
    def __new__(cls, size: Sequence[int], color: bool, planes: Sequence[str]) -> Self: ...
    @property
    def patch_len(self) -> int: ...
    def patches(self, crops: _Bytes) -> _Bytes: ...
    def table(self, patches: _Bytes) -> Table: ...
    def best_fern(
        self,
        positives: tuple[_Bytes, _Indices],
        negatives: tuple[_Bytes, _Indices],
        candidates: int,
        refinements: int,
        seed: int,
    ) -> bytes: ...

@final
class Table:
    def leaves(self, fern: bytes) -> _Bytes: ...

def fit_pairs(
    name: str,
    pairs: Sequence[tuple[_Floats, _Floats, _Floats | None, Any]],
    threshold: float,
    confidence: float,
    max_iterations: int,
    seed: int,
    time_limit: float | None,
    pre_test: int | None,
) -> list[tuple[Any, ...]]: ...

_Tensors: TypeAlias = dict[str, tuple[str, Sequence[int], bytes]]

def pack(kind: str, header: str, tensors: _Tensors) -> bytes: ...
def unpack(data: bytes) -> tuple[str, str, _Tensors]: ...
def dense_descriptors(
    pixels: _Bytes, bgr: bool, step: int, bins: Sequence[int], color: bool
) -> NDArray[np.float32]: ...

@final
class Words:
    def __new__(cls, size: Sequence[int], features: NDArray[np.uint32]) -> Self: ...
    def rows(self) -> NDArray[np.uint32]: ...

@final
class Vocabulary:
    def __new__(cls, centres: NDArray[np.float32]) -> Self: ...
    def assign(self, points: NDArray[np.float32]) -> NDArray[np.uint32]: ...
    def dense_words(
        self, pixels: _Bytes, bgr: bool, step: int, bins: Sequence[int], color: bool
    ) -> NDArray[np.uint32]: ...

@final
class SearchOptions:
    def __new__(
        cls,
        limits: tuple[Sequence[int], Sequence[int], int, Sequence[float]],
        count: int,
        margin: float,
        min_score: float,
        steps: int,
        bytes: int,
        time_limit: float | None,
    ) -> Self: ...

@final
class Query:
    def __new__(cls, histogram: _Floats, chi_square: bool, min_points: float | None) -> Self: ...

@final
class VoteMaps:
    def __new__(cls, votes: NDArray[np.float32], bin: Sequence[float]) -> Self: ...
    def search(
        self,
        places: NDArray[np.float32],
        words: NDArray[np.uint32],
        size: Sequence[int],
        step: int,
        scales: Sequence[float],
        settings: SearchOptions,
    ) -> tuple[list[int] | None, float, float, Any, int]: ...

def best_boxes(
    jobs: Sequence[tuple[Any, _Floats | None]], settings: SearchOptions
) -> list[list[tuple[Any, ...]]]: ...
def sliding_window(
    spec: Any, step: int, sides: Sequence[Sequence[int]] | None, settings: SearchOptions
) -> tuple[Any, ...]: ...
def upper_bounds(spec: Any, sets: NDArray[np.uint32]) -> _Floats: ...
def retrieve(
    images: Sequence[Words], query: Query, settings: SearchOptions
) -> tuple[list[tuple[int, list[int], float]], float, Any, int]: ...

@final
class Curves:
    def __new__(cls, scores: _Floats) -> Self: ...

@final
class WorkingSet:
    def __new__(
        cls, dimensions: int, cap: float, nonnegative: Sequence[int], seed: int
    ) -> Self: ...
    def weights(self) -> _Floats: ...
    def dual(self) -> float: ...
    def set_cap(self, cap: float) -> None: ...
    def add(
        self, block: int, loss: float, indices: NDArray[np.uint32] | None, features: _Floats
    ) -> tuple[float, float]: ...
    def solve(self, tolerance: float, sweeps: int) -> float: ...
    def prune(self, patience: int) -> None: ...
    def joint_plane(self, weights: _Floats) -> tuple[float, _Floats]: ...

def solve_with_gram(
    gram: _Floats,
    losses: _Floats,
    blocks: NDArray[np.uint32],
    alphas: _Floats,
    cap: float,
    tolerance: float,
) -> _Floats: ...
def intersection_kernel(
    first: NDArray[np.float32], second: NDArray[np.float32]
) -> NDArray[np.float32]: ...
def felzenszwalb(
    pixels: _Bytes, bgr: bool, scale: float, sigma: float, min_size: int
) -> NDArray[np.uint32]: ...
def best_labelling(
    costs: _Floats, edges: NDArray[np.uint32], weights: _Floats
) -> NDArray[np.bool_]: ...
def separators(
    shares: _Floats, edges: NDArray[np.uint32], ends: Sequence[int], limit: float
) -> list[list[int]]: ...

_Hits: TypeAlias = tuple[NDArray[np.int32], NDArray[np.int32], _Floats]

@final
class Cascade:
    def __new__(cls, xml: bytes) -> Self: ...
    def facts(self) -> tuple[tuple[int, int], int, bool]: ...
    def detect(
        self,
        pixels: _Bytes,
        bgr: bool,
        scale_factor: float,
        min_neighbors: int,
        min_size: Sequence[int],
        max_size: Sequence[int],
    ) -> tuple[_Hits, int]: ...

def group_rectangles(boxes: NDArray[np.int32], min_neighbors: int, eps: float) -> _Hits: ...
def integral_images(pixels: _Bytes, squares: bool, tilted: bool) -> list[NDArray[np.uint64]]: ...
def hessian_laplace(pixels: _Bytes, bgr: bool) -> _Floats: ...
def kadir_brady(pixels: _Bytes, bgr: bool) -> _Floats: ...
def column_histograms(columns: _Bytes, rows: NDArray[np.uint32], weights: _Floats) -> _Floats: ...
def verify_matches(
    images: Sequence[tuple[_Bytes, bool]],
    matches: _Floats,
    stages: Sequence[tuple[Sequence[float], float, float]],
    regions: bool,
) -> tuple[_Floats, list[NDArray[np.float32]]]: ...

@final
class Tracker:
    def __new__(cls, pixels: _Bytes, bgr: bool, rect: Sequence[float], seed: int) -> Self: ...

def update_trackers(
    trackers: Sequence[Tracker], pixels: _Bytes, bgr: bool
) -> list[tuple[Any, ...]]: ...
def selective_search(pixels: _Bytes, bgr: bool, quality: bool, seed: int) -> NDArray[np.uint32]: ...
