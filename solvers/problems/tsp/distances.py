"""Distances between cities, on a plane, on the globe, or as TSPLIB defines them."""

import math
from typing import NamedTuple

import numpy as np

from solvers.engine.compiler import compiled
from solvers.engine.kernels import kernel
from solvers.readers.cities import Cities

METRICS = ("EXPLICIT", "EUC_2D", "EXACT", "CEIL_2D", "ATT", "GEO", "GLOBE")
EXPLICIT, EUC_2D, EXACT, CEIL_2D, ATT, GEO, GLOBE = range(len(METRICS))
EARTH_RADIUS = 6371.0088  # the mean, in kilometres

# A table beats a square root while it fits the processor's cache, and trigonometry for longer.
_TABLE_LIMIT, _GEO_TABLE_LIMIT = 256, 2000


@compiled
class Distances(NamedTuple):
    metric: int
    values: np.ndarray  # a table if EXPLICIT, unit vectors if GLOBE, else two coordinates

    def between(self, a: int, b: int) -> float:
        values, metric = self.values, self.metric
        if metric == EXPLICIT:
            return values[a, b]
        dx, dy = values[a, 0] - values[b, 0], values[a, 1] - values[b, 1]
        square = dx * dx + dy * dy
        if metric == EUC_2D:
            return np.floor(math.sqrt(square) + 0.5)
        if metric == EXACT:
            return math.sqrt(square)
        if metric == GLOBE:
            dz = values[a, 2] - values[b, 2]
            half_chord = 0.5 * math.sqrt(square + dz * dz)
            return 2.0 * EARTH_RADIUS * math.asin(min(1.0, half_chord))
        if metric == GEO:
            q1, q2, q3 = math.cos(dy), math.cos(dx), math.cos(values[a, 0] + values[b, 0])
            cosine = min(1.0, max(-1.0, 0.5 * ((1.0 + q1) * q2 - (1.0 - q1) * q3)))
            return np.floor(6378.388 * math.acos(cosine) + 1.0)
        return np.ceil(math.sqrt(square / 10.0 if metric == ATT else square))


def _fill_table(metric: int, values: np.ndarray, table: np.ndarray) -> None:
    distances = Distances(metric, values)
    for a in range(len(table)):
        for b in range(a):
            table[a, b] = table[b, a] = distances.between(a, b)


def measure(cities: Cities) -> Distances:
    """The quickest way to look up the distances between these cities."""
    if cities.matrix is not None:
        return Distances(EXPLICIT, np.ascontiguousarray(cities.matrix, np.float64))
    metric = METRICS.index(cities.metric)
    points = np.array(cities.coordinates, np.float64, order="C")
    if metric == GEO:
        degrees = np.trunc(points)
        points = 3.141592 * (degrees + 5.0 * (points - degrees) / 3.0) / 180.0  # TSPLIB's own π
    elif metric == GLOBE:
        points = unit_vectors(np.radians(points))
    if len(points) > (_GEO_TABLE_LIMIT if metric >= GEO else _TABLE_LIMIT):
        return Distances(metric, points)
    table = np.zeros((len(points), len(points)))
    kernel(_fill_table)(metric, points, table)
    return Distances(EXPLICIT, table)


def unit_vectors(angles: np.ndarray) -> np.ndarray:
    """Points in space, from latitudes and longitudes in radians."""
    latitude, longitude = angles.T
    ring = np.cos(latitude)
    axes = [ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)]
    return np.stack(axes, axis=1)
