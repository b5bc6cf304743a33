"""A schedule, an adaptive schedule, a T0 rule and an acceptance rule, as you might write them."""

import math

import numpy as np


def cosine(progress, t0, t_final, power=1):
    return t_final + (t0 - t_final) * np.cos(np.pi / 2 * progress) ** power


def steered(progress, t0, t_final, temperature, acceptance_rate, first_rate=0.2):
    """Aims at an acceptance rate that falls to zero."""
    wanted = first_rate * (1 - progress) ** 3
    return temperature * (1.1 if acceptance_rate < wanted else 0.9)


def quantile(pilot, q=0.1):
    return np.quantile(pilot.deltas[pilot.deltas > 0], q)


def capped(temperature, u, cap=3.0):
    """Metropolis's rule, except that it never climbs more than `cap` times the temperature."""
    return temperature * min(-math.log(u), cap)
