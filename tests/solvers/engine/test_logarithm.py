import numba
import numpy as np

from solvers.engine.logarithm import ln
from solvers.engine.vectors import load, store


def test_the_polynomial_is_close_over_all_that_acceptance_rules_ask():
    @numba.njit
    def logarithms(values):
        results = np.empty_like(values)
        for start in range(0, len(values), 64):
            store(results, start, ln(load(values, start, 64)))
        return results

    values = np.geomspace(2.0**-24, 2.0**24, 64 * 5000).astype(np.float32)
    np.testing.assert_allclose(logarithms(values), np.log(values.astype(float)), rtol=0, atol=2e-5)
