"""A pinhole camera: from points to pixels, and back to a level surface."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True, eq=False)
class Pinhole:
    """The rows of `rotation` are its right, down and forward axes. (0, 0) is a pixel's middle."""

    position: np.ndarray
    rotation: np.ndarray
    focal: float
    size: tuple[int, int]

    @property
    def intrinsics(self) -> tuple[float, float, float, float]:
        return self.focal, self.focal, (self.size[0] - 1) / 2, (self.size[1] - 1) / 2

    @property
    def from_floor(self) -> np.ndarray:
        """The homography from (x, y) at a height of 0 to pixels."""
        fx, fy, cx, cy = self.intrinsics
        pose = self.rotation @ np.column_stack([np.eye(3, 2), -self.position])
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]) @ pose

    def project(self, points: ArrayLike) -> np.ndarray:
        """Where points appear in the picture. One behind the camera gives NaN."""
        seen = (np.asarray(points) - self.position) @ self.rotation.T
        depth = np.where(seen[..., 2:] > 0, seen[..., 2:], np.nan)
        return self.focal * seen[..., :2] / depth + self.intrinsics[2:]

    def rays(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Directions through pixels, scaled so that a ray's parameter is the depth."""
        focal, _, cx, cy = self.intrinsics
        right, down, forward = self.rotation
        across = ((x - cx) / focal)[..., None] * right + forward
        return across.astype(np.float32) + (((y - cy) / focal)[..., None] * down).astype(np.float32)

    def on_level(self, pixels: ArrayLike, height: float) -> np.ndarray:
        """The (x, y) at which each pixel's ray comes down to `height`, or NaN if it never does."""
        rays = self.rays(*np.asarray(pixels, float).T)
        descent = np.where(rays[..., 2:] < 0, rays[..., 2:], np.nan)
        return self.position[:2] + rays[..., :2] * (height - self.position[2]) / descent
