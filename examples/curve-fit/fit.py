"""Fit a damped wave to noisy readings. Most frequencies lie in the valley of a wrong fit."""

import numpy as np

TIMES = np.linspace(0.0, 10.0, 200)


def wave(parameters, times):
    amplitude, decay, frequency, phase = parameters
    return amplitude * np.exp(-decay * times) * np.sin(frequency * times + phase)


READINGS = wave([2.0, 0.25, 7.0, 1.0], TIMES) + np.random.default_rng(0).normal(0, 0.1, len(TIMES))


def cost(parameters):
    return np.mean((wave(parameters, TIMES) - READINGS) ** 2)
