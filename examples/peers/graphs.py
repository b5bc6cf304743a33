"""A random graph to cut. To use Gset's instead: sweep run spins.toml G1.txt G11.txt"""

import numpy as np

import solvers


def make(vertices=400, density=0.03):
    edges = np.random.default_rng(1).random((vertices, vertices)) < density
    return solvers.MaxCut(np.triu(edges, 1))
