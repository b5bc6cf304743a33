"""The standard test functions.

Each is written as a term per coordinate and a way to combine the terms, so that a move in one
coordinate works out only that coordinate's sines and cosines again.
"""

import math
from typing import ClassVar

import numpy as np

Terms = tuple[float, float]


class Landscape:
    """A test function. `terms` and `combine` are compiled."""

    formula: ClassVar[str]
    half_range: ClassVar[float]  # the bounds are ± this
    optimum: ClassVar[float] = 0.0  # every coordinate of the minimum
    minimum_per_coordinate: ClassVar[float] = 0.0

    @staticmethod
    def terms(z: float, i: int, dimension: int) -> Terms:
        raise NotImplementedError

    @staticmethod
    def combine(first: np.ndarray, second: np.ndarray) -> float:
        return first.sum()


class Sphere(Landscape):
    formula = "Σ x²"
    half_range = 5.12

    @staticmethod
    def terms(z: float, i: int, dimension: int) -> Terms:
        return z * z, 0.0


class Rastrigin(Landscape):
    formula = "Σ (x² + 10 - 10·cos 2πx)"
    half_range = 5.12

    @staticmethod
    def terms(z: float, i: int, dimension: int) -> Terms:
        return z * z + 10.0 * (1.0 - math.cos(2.0 * math.pi * z)), 0.0


class Ackley(Landscape):
    formula = "20 + e - 20·exp(-0.2·√mean x²) - exp(mean cos 2πx)"
    half_range = 32.768

    @staticmethod
    def terms(z: float, i: int, dimension: int) -> Terms:
        return z * z / dimension, (math.cos(2.0 * math.pi * z) - 1.0) / dimension

    @staticmethod
    def combine(first: np.ndarray, second: np.ndarray) -> float:
        funnel = 20.0 * (1.0 - math.exp(-0.2 * math.sqrt(first.sum())))
        return funnel + math.e * (1.0 - math.exp(second.sum()))


class Griewank(Landscape):
    formula = "1 + Σ x²/4000 - Π cos(x_i/√i)"
    half_range = 600.0

    @staticmethod
    def terms(z: float, i: int, dimension: int) -> Terms:
        return z * z / 4000.0, math.cos(z / math.sqrt(i + 1.0))

    @staticmethod
    def combine(first: np.ndarray, second: np.ndarray) -> float:
        return first.sum() + (1.0 - second.prod())


class Schwefel(Landscape):
    formula = "Σ (418.9829 - x·sin √|x|)"
    half_range = 500.0
    optimum = 420.96874635998205

    @staticmethod
    def terms(z: float, i: int, dimension: int) -> Terms:
        # A shift or rotation reaches past ±500, where the plain formula has deeper minima.
        inside = min(max(z, -500.0), 500.0)
        value = 418.9828872724338 - inside * math.sin(math.sqrt(abs(inside)))
        return max(value, 0.0) + (z - inside) ** 2 / 1000.0, 0.0


class Rosenbrock(Landscape):
    formula = "Σ (100·(x_{i+1} - x_i²)² + (1 - x_i)²)"
    half_range = 5.0
    optimum = 1.0

    @staticmethod
    def terms(z: float, i: int, dimension: int) -> Terms:
        return z, 0.0

    @staticmethod
    def combine(first: np.ndarray, second: np.ndarray) -> float:
        total = 0.0
        for i in range(len(first) - 1):
            total += 100.0 * (first[i + 1] - first[i] ** 2) ** 2 + (1.0 - first[i]) ** 2
        return total


class Levy(Landscape):
    formula = (
        "sin² πw_1 + Σ_{i<d} (w_i - 1)²·(1 + 10·sin²(πw_i + 1)) + (w_d - 1)²·(1 + sin² 2πw_d), "
        "w = (x + 3)/4"
    )
    half_range = 10.0
    optimum = 1.0

    @staticmethod
    def terms(z: float, i: int, dimension: int) -> Terms:
        w = (z + 3.0) / 4.0
        if i < dimension - 1:
            ripple = 10.0 * math.sin(math.pi * w + 1.0) ** 2
        else:
            ripple = math.sin(2.0 * math.pi * w) ** 2
        opening = math.sin(math.pi * w) ** 2 if i == 0 else 0.0
        return opening + (w - 1.0) ** 2 * (1.0 + ripple), 0.0


class StyblinskiTang(Landscape):
    formula = "Σ (x⁴ - 16x² + 5x)/2"
    half_range = 5.0
    optimum = -2.903534027771177
    minimum_per_coordinate = -39.16616570377141

    @staticmethod
    def terms(z: float, i: int, dimension: int) -> Terms:
        return (z**4 - 16.0 * z * z + 5.0 * z) / 2.0, 0.0


LANDSCAPES: dict[str, type[Landscape]] = {
    "sphere": Sphere,
    "rastrigin": Rastrigin,
    "ackley": Ackley,
    "griewank": Griewank,
    "schwefel": Schwefel,
    "rosenbrock": Rosenbrock,
    "levy": Levy,
    "styblinski-tang": StyblinskiTang,
}
