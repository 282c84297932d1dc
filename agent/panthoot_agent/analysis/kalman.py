"""Where a box will be, by a Kalman filter in continuous time, so that looks may come at any interval."""

import math

import numpy as np

from panthoot_core.vision.boxes import Box

# Deviations are in units of the box's own size, so near and far animals are treated alike.
MEASUREMENT_DEVIATION = 0.08
FIRST_SPEED_DEVIATION = np.array([1.5, 0.7, 0.1, 0.1])
"""Per second, for centre x, centre y, width and height. Animals mostly cross the frame sideways."""
ACCELERATION_DEVIATION = np.array([0.35, 0.2, 0.08, 0.08])

SPEED_MEMORY_SECONDS = 4.0
"""Animals stop and turn, so a speed fades instead of carrying a lost box out of the frame."""


class BoxFilter:
    """Four independent filters of a value and its speed: centre x, centre y, width and height."""

    def __init__(self, box: Box) -> None:
        self._mean = np.stack([_values(box), np.zeros(4)], axis=1)
        self._covariance = np.zeros((4, 2, 2))
        self._covariance[:, 0, 0] = (MEASUREMENT_DEVIATION * self._scale) ** 2
        self._covariance[:, 1, 1] = (FIRST_SPEED_DEVIATION * self._scale) ** 2

    @property
    def box(self) -> Box:
        return Box.from_centre(*self._mean[:2, 0].tolist(), *self._scale[2:].tolist())

    @property
    def doubt(self) -> float:
        """The deviation of the centre's x, in box widths."""
        return math.sqrt(self._covariance[0, 0, 0]) / float(self._scale[0])

    @property
    def speed(self) -> float:
        """In its own sizes a second."""
        return math.hypot(*(self._mean[:2, 1] / self._scale[:2]))

    def predict(self, seconds: float) -> None:
        fade = math.exp(-seconds / SPEED_MEMORY_SECONDS)
        motion = np.array([[1.0, SPEED_MEMORY_SECONDS * (1 - fade)], [0.0, fade]])
        white_acceleration = np.array([[seconds**3 / 3, seconds**2 / 2], [seconds**2 / 2, seconds]])
        noise = (ACCELERATION_DEVIATION * self._scale)[:, None, None] ** 2 * white_acceleration
        self._mean = self._mean @ motion.T
        self._covariance = motion @ self._covariance @ motion.T + noise

    def update(self, box: Box) -> None:
        variance = self._covariance[:, 0, 0] + (MEASUREMENT_DEVIATION * self._scale) ** 2
        gain = self._covariance[:, :, 0] / variance[:, None]
        self._mean += gain * (_values(box) - self._mean[:, 0])[:, None]
        self._covariance -= gain[:, :, None] * self._covariance[:, None, 0, :]

    @property
    def _scale(self) -> np.ndarray:
        return np.tile(self._mean[2:, 0].clip(min=1e-3), 2)


def _values(box: Box) -> np.ndarray:
    return np.array([*box.centre, box.width, box.height])
