"""Fit two decays, a Hill curve and a background to noisy readings.

The parameters span six decades and trade off against each other, and the Hill exponent is whole.
Run this file for one fit, or its spec to compare moves.
"""

import numpy as np

import solvers

TIMES = np.logspace(-3, 4, 120)
NAMES = ["fast", "fast rate", "slow", "slow rate", "rise", "half time", "exponent", "background"]
TRUTH = [40.0, 80.0, 6.0, 0.5, 2.0, 600.0, 3, 0.05]
BOUNDS = [(1e-3, 1e3)] * 6 + [(1, 8), (1e-3, 1e3)]
WHOLE = [name == "exponent" for name in NAMES]
LOGS = [not whole for whole in WHOLE]


def signal(parameters, times):
    fast, fast_rate, slow, slow_rate, rise, half_time, exponent, background = parameters
    decays = fast * np.exp(-fast_rate * times) + slow * np.exp(-slow_rate * times)
    return decays + rise / (1 + (half_time / times) ** exponent) + background


NOISE = 0.02 * signal(TRUTH, TIMES)
READINGS = np.random.default_rng(0).normal(signal(TRUTH, TIMES), NOISE)


def cost(parameters, readings=READINGS):
    """χ², which is about the number of readings for a right fit."""
    return np.sum(((signal(parameters, TIMES) - readings) / NOISE) ** 2)


if __name__ == "__main__":
    fit = solvers.minimize(cost, BOUNDS, integrality=WHOLE, log_scale=LOGS, rng=0)
    print(f"χ² = {fit.fun:.1f} for {len(TIMES)} readings; {fit.message[-1]}")
    for name, value in zip(NAMES, fit.x, strict=True):
        print(f"{name:>12} {value:.4g}")
