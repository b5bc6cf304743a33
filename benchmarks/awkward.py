"""Our defaults against dwave-samplers' on models with penalties or several scales, at 1,000 sweeps.

An argument gives the number of instances of each family, 1 by default.
"""

import sys

import numpy as np
from dwave.samplers import SimulatedAnnealingSampler

import solvers
from benchmarks.awkward_models import DESIGNED_ON, KEPT_ASIDE
from benchmarks.tables import print_table

SWEEPS, READS = 1000, 64


def row(family, seed):
    model = family(np.random.default_rng(seed))
    size = model.num_variables
    ours = solvers.anneal(model, steps=SWEEPS * size, restarts=READS, seed=seed).costs
    sampler = SimulatedAnnealingSampler()
    theirs = sampler.sample(model, num_sweeps=SWEEPS, num_reads=READS, seed=seed).record.energy
    rounding = 1e-12 * np.abs(theirs).max() + 1e-12
    error = max(np.sqrt((ours.var(ddof=1) + theirs.var(ddof=1)) / READS), rounding)
    lead = (theirs.mean() - ours.mean()) / error
    name = family.__name__.replace("_", " ")
    means = (f"{costs.mean():,.7g}" for costs in (ours, theirs))
    return name, "yes" if family in KEPT_ASIDE else "no", f"{size:,}", *means, f"{lead:+.1f}"


if __name__ == "__main__":
    seeds = range(10, 10 + (int(sys.argv[1]) if sys.argv[1:] else 1))
    print_table(
        ["Family", "Kept aside", "Variables", "Our mean", "dwave-samplers'", "Our lead"],
        (row(family, seed) for family in DESIGNED_ON + KEPT_ASIDE for seed in seeds),
    )
