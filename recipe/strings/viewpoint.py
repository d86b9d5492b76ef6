"""A pinhole camera that looks at the origin."""

from dataclasses import dataclass

import numpy as np

from recipe.strings.rays import unit


@dataclass(frozen=True)
class Viewpoint:
    """Where the camera stands. The string's axis always lies level in its picture.

    Attributes:
        tilt: The angle from a square side view towards the string's +x end, in radians.
        roll: The angle around the string. At 0 a twin's strings are side by side, and at pi/2 one hides the other.
        distance: The distance from the origin.
        diameter: The pixels that a disc at the origin spans.
    """

    tilt: float
    roll: float
    distance: float
    diameter: float

    @property
    def backwards(self) -> np.ndarray:
        """The unit vector from the origin to the camera."""
        across = np.cos(self.tilt)
        return np.array([np.sin(self.tilt), across * np.sin(self.roll), across * np.cos(self.roll)])

    @property
    def up(self) -> np.ndarray:
        """The unit vector that points up in the picture."""
        return np.array([0, np.cos(self.roll), -np.sin(self.roll)])

    @property
    def right(self) -> np.ndarray:
        """The unit vector that points right in the picture."""
        return np.cross(self.up, self.backwards)

    @property
    def eye(self) -> np.ndarray:
        """The camera's position."""
        return self.backwards * self.distance

    @property
    def focal_length(self) -> float:
        """The focal length in pixels."""
        return self.diameter * self.distance

    def project(self, points: np.ndarray) -> np.ndarray:
        """Turn points of shape (..., 3) into pixels right of and below the picture's middle."""
        depth = self.distance - points @ self.backwards
        flat = np.stack([points @ self.right, -points @ self.up], axis=-1)
        return flat * self.focal_length / depth[..., None]

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """The reverse of `project`: turn pixels of shape (n, 2) into unit vectors of shape (3, n)."""
        towards = pixels @ np.array([self.right, -self.up]) - self.focal_length * self.backwards
        return unit(np.ascontiguousarray(towards.T, np.float32))
