import numpy as np
import pytest

from solvers.problems.spins.layouts import Layout, Layouts


@pytest.fixture
def use_layout(monkeypatch):
    """Makes every instance run with so many lanes, as rows or as lists of neighbours."""

    def use(lanes, as_rows=False):
        monkeypatch.setattr(Layouts, "fastest", lambda *_: Layout(lanes, as_rows))

    return use


@pytest.fixture
def random_matrix():
    """Upper triangles of Gaussian weights, or of whole ones up to `largest`."""

    def make(size, largest=None, density=1.0, seed=0):
        rng, shape = np.random.default_rng(seed), (size, size)
        weights = rng.integers(-largest, largest + 1, shape) if largest else rng.normal(size=shape)
        return np.triu(weights * (rng.random(shape) < density)).astype(float)

    return make
