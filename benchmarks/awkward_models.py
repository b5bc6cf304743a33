"""Families of dimod models with penalties, or with weights on several scales."""

import itertools

import dimod
import networkx as nx
import numpy as np


def glass(graph, weights, fields=()):
    couplings = dict(zip(graph.edges, weights, strict=False))
    return dimod.BQM(dict(zip(graph.nodes, fields, strict=False)), couplings, 0, "SPIN")


def regular(rng, degree, size):
    return nx.random_regular_graph(degree, size, seed=int(rng.integers(1 << 30)))


def torus(side):
    return nx.convert_node_labels_to_integers(nx.grid_2d_graph(side, side, periodic=True))


def signs(rng, count):
    return rng.choice([-1.0, 1.0], count)


def choose_one(model, labels, penalty):
    model.add_linear_equality_constraint([(label, 1) for label in labels], penalty, -1)


def permutation(size, penalty):
    model = dimod.BQM("BINARY")
    for i in range(size):
        choose_one(model, [(i, j) for j in range(size)], penalty)
        choose_one(model, [(j, i) for j in range(size)], penalty)
    return model


def generators(rng):
    """Outputs are integers in binary, and need their generator to be on."""
    model, prices = dimod.BQM("BINARY"), rng.integers(2, 10, 3)
    for hour, demand in enumerate(rng.integers(20, 62, 4)):
        supply = []
        for unit, price in enumerate(prices):
            output = [((hour, unit, bit), 2**bit) for bit in range(5)]
            supply += output
            model.add_linear_from({label: size * price for label, size in output})
            model.add_linear(("on", hour, unit), 20)
            only_if_on = [*output, (("on", hour, unit), -31)]
            model.add_linear_inequality_constraint(only_if_on, 26_000, f"s{hour}{unit}", ub=0)
        model.add_linear_equality_constraint(supply, 26_000, -demand)
    return model


def tour(rng, size=10):
    points = rng.random((size, 2))
    model = permutation(size, 1.0)
    for (a, b), stop in itertools.product(itertools.permutations(range(size), 2), range(size)):
        model.add_quadratic((a, stop), (b, (stop + 1) % size), np.hypot(*(points[a] - points[b])))
    return model


def knapsack(rng):
    model = dimod.generators.random_knapsack(50, seed=int(rng.integers(1 << 30)))
    return dimod.cqm_to_bqm(model)[0]


def colouring(rng):
    graph, model = regular(rng, 8, 100), dimod.BQM("BINARY")
    for node in graph:
        choose_one(model, [(node, colour) for colour in range(4)], 4)
    for (a, b), colour in itertools.product(graph.edges, range(4)):
        model.add_quadratic((a, colour), (b, colour), 1)
    return model


def heavy_edge(rng):
    model = glass(torus(24), signs(rng, 1152))
    model.add_quadratic(1000, 1001, 1e6)
    return model


def heavy_core(rng):
    model = glass(regular(rng, 4, 600), signs(rng, 1200))
    for pair in itertools.combinations(range(16), 2):
        model.add_quadratic(*pair, 300 * rng.normal())
    return model


def six_decades(rng):
    return glass(regular(rng, 6, 400), signs(rng, 1200) * 10 ** rng.uniform(0, 6, 1200))


def weak_spins(rng):
    model = permutation(5, 100)
    model.add_linear_from(enumerate(rng.normal(size=3000)))
    return model


# The constants of `auto` were fitted to the families above, and not to those below.


def assignment(rng, size=14):
    model = permutation(size, 150)
    model.add_linear_from((label, rng.integers(1, 100)) for label in list(model.variables))
    return model


def partition(rng):
    numbers, model = rng.integers(1, 10_000, 60), dimod.BQM("BINARY")
    model.add_linear_equality_constraint(enumerate(2.0 * numbers), 1, -float(numbers.sum()))
    return model


def independent_set(rng):
    graph = regular(rng, 5, 400)
    values = dict(enumerate(-rng.uniform(1, 10, 400)))
    return dimod.BQM(values, dict.fromkeys(graph.edges, 50), 0, "BINARY")


def set_cover(rng):
    model = dimod.BQM(dict(enumerate(rng.integers(1, 20, 60))), {}, 0, "BINARY")
    for element in range(80):
        covers = [(int(one), 1) for one in rng.choice(60, 5, replace=False)]
        model.add_linear_inequality_constraint(covers, 40, f"e{element}", lb=1, ub=5)
    return model


def portfolio(rng):
    factors = rng.normal(size=(80, 5))
    model = dimod.BQM(factors @ factors.T / 50 - np.diag(rng.random(80)), "BINARY")
    model.add_linear_equality_constraint([(asset, 1) for asset in range(80)], 5, -20)
    return model


def bin_packing(rng):
    sizes, model = rng.integers(5, 30, 12), dimod.BQM("BINARY")
    for item in range(12):
        choose_one(model, [(item, box) for box in range(6)], 2000)
    for box in range(6):
        model.add_linear(("used", box), 10)
        load = [((item, box), size) for item, size in enumerate(sizes)] + [(("used", box), -60)]
        model.add_linear_inequality_constraint(load, 10, f"b{box}", ub=0)
    return model


def chains(rng):
    """Each spin of a dense glass is a chain of six, as on a quantum annealer."""
    model = dimod.BQM("SPIN")
    for spin, link in itertools.product(range(40), range(5)):
        model.add_quadratic((spin, link), (spin, link + 1), -8)
    for a, b in itertools.combinations(range(40), 2):
        model.add_quadratic((a, b % 6), (b, a % 6), rng.choice([-1, 1]))
    return model


def heavy_tails(rng):
    return glass(torus(24), rng.standard_cauchy(1152), rng.standard_cauchy(576))


def least_squares(rng):
    """Twelve unknowns of eight bits each."""
    matrix = rng.normal(size=(20, 12))
    wanted, model = matrix @ rng.uniform(0, 255, 12), dimod.BQM("BINARY")
    for row, value in zip(matrix, wanted, strict=True):
        terms = [((i, bit), weight * 2**bit) for i, weight in enumerate(row) for bit in range(8)]
        model.add_linear_equality_constraint(terms, 1, -value)
    return model


def three_scales(rng):
    model = dimod.BQM("SPIN")
    for scale, size in ((1e4, 20), (1e2, 100), (1, 500)):
        for a, b in regular(rng, 4, size).edges:
            model.add_quadratic((size, a), (size, b), scale * rng.choice([-1, 1]))
    return model


DESIGNED_ON = [
    generators,
    tour,
    knapsack,
    colouring,
    heavy_edge,
    heavy_core,
    six_decades,
    weak_spins,
]
KEPT_ASIDE = [
    assignment,
    partition,
    independent_set,
    set_cover,
    portfolio,
    bin_packing,
    chains,
    heavy_tails,
    least_squares,
    three_scales,
]
