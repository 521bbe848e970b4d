"""Simulated pairs of views with known geometry."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

import waldvision as wv

K1 = np.array([[700.0, 0, 320], [0, 710, 240], [0, 0, 1]])
K2 = np.array([[1100.0, 2, 500], [0, 1080, 390], [0, 0, 1]])
SAMPLE_SIZES = {"similarity": 2, "affine": 3, "homography": 4, "fundamental": 7, "essential": 5}
EPIPOLAR = ("fundamental", "essential")


def lift(points):
    return np.c_[points, np.ones(len(points))]


def flatten(points):
    return points[:, :2] / points[:, 2:]


def errors(model, matrix, x1, x2):
    """Transfer errors or Sampson distances, written out from their definitions."""
    if model not in EPIPOLAR:
        return np.linalg.norm(flatten(lift(x1) @ matrix.T) - x2, axis=1)
    if model == "essential":
        matrix = np.linalg.inv(K2).T @ matrix @ np.linalg.inv(K1)
    forward, backward = lift(x1) @ matrix.T, lift(x2) @ matrix
    gradient = np.linalg.norm(np.c_[forward[:, :2], backward[:, :2]], axis=1)
    return abs((lift(x2) * forward).sum(1)) / gradient


def find(model, x1, x2, **options):
    if model == "similarity":
        return wv.find_affine(x1, x2, similarity=True, **options)
    cameras = (K1, K2) if model == "essential" else ()
    return getattr(wv, f"find_{model}")(x1, x2, *cameras, **options)


@dataclass
class Views:
    """The inliers come first, and among them those on the plane. ``exact`` has no noise."""

    model: str
    x1: np.ndarray
    x2: np.ndarray
    exact: tuple
    R: np.ndarray
    t: np.ndarray

    def find(self, **options):
        return find(self.model, self.x1, self.x2, **options)

    def error(self, fit, rows=slice(None)):
        if fit.matrix is None:
            return np.inf
        return errors(self.model, fit.matrix, *self.exact)[rows].mean()


def views(model, inliers, outliers=0, *, noise=0.3, on_plane=0, baseline=1.0, seed=0):
    rng = np.random.default_rng(seed)
    x1 = rng.uniform(0, (640, 480), (inliers + outliers, 2))
    rays = lift(x1[:inliers]) @ np.linalg.inv(K1).T
    R = Rotation.from_rotvec(rng.normal(0, 0.1, 3)).as_matrix()
    t = rng.normal(size=3)
    t /= np.linalg.norm(t)
    plane = 6 / (rays @ [*rng.normal(0, 0.2, 2), 1])
    depths = plane * np.exp(rng.uniform(0.2, 0.6, inliers) * rng.choice([-1, 1], inliers))
    flat = on_plane if model in EPIPOLAR else inliers
    depths[:flat] = plane[:flat]
    seen = flatten((rays * depths[:, None] @ R.T + baseline * t) @ K2.T)
    if model in ("affine", "similarity"):
        a, b = 1.3 * np.exp(1j * rng.uniform(0, 7)).reshape(1).view(float)
        shear = rng.normal(0, 0.15, (2, 2)) * (model == "affine")
        seen = (x1[:inliers] - (320, 240)) @ np.add([[a, -b], [b, a]], shear) + (500, 390)
    x2 = np.vstack([seen, rng.uniform(0, (1000, 780), (outliers, 2))])
    noisy = (points + rng.normal(0, noise, points.shape) for points in (x1, x2))
    return Views(model, *noisy, (x1[:inliers], seen), R, t)
