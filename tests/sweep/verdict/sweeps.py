"""Made-up sweeps, and ways to read their verdicts."""

import numpy as np


def costs(means, instances=1, restarts=32, seed=0):
    noise = np.random.default_rng(seed).normal(size=(len(means), instances, restarts))
    return 100 + noise + np.reshape(means, (-1, 1, 1))


def verdicts(comparison):
    return dict(zip(comparison.table["setting"], comparison.table["verdict"], strict=True))


def per_setting(*values):
    return np.reshape(values, (-1, 1, 1))


def per_instance(*values):
    return np.reshape(values, (1, -1, 1))
