"""The haversine metric, through unit vectors.

The chord between two unit vectors grows with the angle between them, so a Euclidean tree of the vectors finds
haversine neighbours with no trigonometry in its loops. Places are (latitude, longitude) in radians, as in
scikit-learn, and angles are in radians.
"""

import numpy as np
from numpy.typing import ArrayLike

from fastcrime._engine.arrays import Floats
from fastcrime._engine.threads import for_chunks

CHORD_ERROR = 4e-15  # Rounding moves a chord by less than this.
# An angle's error is its chord's, divided by cos(angle / 2). Up to this chord, 1.1° short of the antipode, that
# is under 1e-12.
FAR_CHORD = 1.9999


def to_vectors(places: Floats, threads: int = 1) -> Floats:
    """Turn (n, 2) `places` into (n, 3) unit vectors. Equal places give equal vectors; what is not finite, NaN."""
    vectors = np.empty((len(places), 3))

    def turn(_: int, start: int, stop: int) -> None:
        with np.errstate(invalid="ignore"):
            sines, cosines = np.sin(places[start:stop]), np.cos(places[start:stop])
        np.multiply(cosines[:, 0], cosines[:, 1], out=vectors[start:stop, 0])
        np.multiply(cosines[:, 0], sines[:, 1], out=vectors[start:stop, 1])
        vectors[start:stop, 2] = sines[:, 0]

    for_chunks(turn, len(places), chunk=1 << 14, threads=threads)
    return vectors


def angle_of(chords: ArrayLike) -> Floats:
    """Give the angles of `chords`: within 1e-12 up to `FAR_CHORD`, and within 1e-7 beyond it."""
    return 2 * np.arcsin(np.minimum(np.multiply(chords, 0.5), 1))


def angles_between(first: Floats, second: Floats) -> Floats:
    """Give the angles between unit vectors (the last axis; the others broadcast), within 1e-14 everywhere."""
    return 2 * np.arctan2(np.linalg.norm(first - second, axis=-1), np.linalg.norm(first + second, axis=-1))
