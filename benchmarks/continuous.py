"""Expected CPU time to get within 1e-4 of the minimum: `solvers.minimize` and `dual_annealing`."""

import argparse
import math
import os
import time

os.environ.setdefault("OMP_NUM_THREADS", "1")  # idle BLAS threads would count as CPU time

import numba
import numpy as np
from scipy.optimize import dual_annealing

from solvers import minimize

TOLERANCE = 1e-4


def rastrigin(z):
    return np.sum(z * z + 10 - 10 * np.cos(2 * np.pi * z))


def ackley(z):
    funnel = 20 * np.exp(-0.2 * np.sqrt(np.mean(z * z)))
    return 20 + np.e - funnel - np.exp(np.mean(np.cos(2 * np.pi * z)))


def griewank(z):
    return 1 + np.sum(z * z) / 4000 - np.prod(np.cos(z / np.sqrt(np.arange(1, len(z) + 1))))


def schwefel(z):
    moved = z + 420.96874635998205
    inside = np.minimum(np.maximum(moved, -500.0), 500.0)
    waves = 418.9828872724338 - inside * np.sin(np.sqrt(np.abs(inside)))
    return np.sum(waves + (moved - inside) ** 2 / 1000)


def levy(z):
    w = 1 + z / 4
    middle = np.sum((w[:-1] - 1) ** 2 * (1 + 10 * np.sin(np.pi * w[:-1] + 1) ** 2))
    last = (w[-1] - 1) ** 2 * (1 + np.sin(2 * np.pi * w[-1]) ** 2)
    return np.sin(np.pi * w[0]) ** 2 + middle + last


def styblinski_tang(z):
    moved = z - 2.903534027771177
    return np.sum((moved**4 - 16 * moved * moved + 5 * moved) / 2 + 39.16616570377141)


def rosenbrock(z):
    moved = z + 1
    return np.sum(100 * (moved[1:] - moved[:-1] ** 2) ** 2 + z[:-1] ** 2)


def ellipsoid(z):
    return np.sum(10.0 ** (4 * np.arange(len(z)) / (len(z) - 1)) * z * z)


# Each has its minimum, 0, at z = 0. The number is half the width of the bounds.
MULTIMODAL = [
    (rastrigin, 5.12),
    (ackley, 32.768),
    (griewank, 600),
    (schwefel, 500),
    (levy, 10),
    (styblinski_tang, 5),
]
GROUPS = {
    "shifted": [(*case, False, d) for case in MULTIMODAL for d in (10, 30)],
    "other": [
        *((*case, True, 10) for case in MULTIMODAL[:3]),
        (rosenbrock, 5, False, 10),
        (ellipsoid, 5, True, 10),
    ],
}


class Hit(Exception):
    pass


def placed(shape):
    def function(x, centre, rotation):
        z = x - centre
        return shape(rotation @ z if len(rotation) else z)

    return function


def theirs(function, bounds, args, seed, polish):
    def watched(x, *args):
        if (value := function(x, *args)) <= TOLERANCE:
            raise Hit
        return value

    try:
        dual_annealing(watched, bounds, args, rng=seed, no_local_search=not polish)
    except Hit:
        return True
    return False


def ours(function, bounds, args, seed, polish):
    return minimize(function, bounds, args, rng=seed, polish=polish, target=0).fun <= TOLERANCE


def expected_time(solver, function, case, polish, runs):
    """Total time over hits, and the hits. With none, the total time is a lower bound."""
    _, half, rotated, dimension = case
    seconds, hits = 0.0, 0
    for seed in range(runs):
        chance = np.random.default_rng([1, seed])  # not the solver's stream, which draws its start
        centre = chance.uniform(-0.8 * half, 0.8 * half, dimension)
        rotation = np.empty((0, 0))
        if rotated:
            rotation = np.linalg.qr(chance.normal(size=(dimension, dimension)))[0].copy()
        arguments = (function, [(-half, half)] * dimension, (centre, rotation))
        if seed == 0:  # compiling is not timed
            minimize(*arguments, maxiter=1)
            function(centre, centre, rotation)
        started = time.process_time()
        hits += solver(*arguments, seed, polish)
        seconds += time.process_time() - started
    return seconds / max(hits, 1), hits


def compare(case, functions, polish, runs):
    """Table cells for the plain and the compiled function, and the two speed-ups."""
    cells, ratios = [], []
    for function in functions:
        peer, peer_hits = expected_time(theirs, function, case, polish, runs)
        own, own_hits = expected_time(ours, function, case, polish, runs)
        for seconds, hits in ((peer, peer_hits), (own, own_hits)):
            cells.append(f"{'' if hits else '>'}{seconds * 1e3:,.1f} ({hits})")
        sign = {(True, True): "", (False, True): ">", (True, False): "<"}
        key = (peer_hits > 0, own_hits > 0)
        cells.append(f"{sign[key]}{peer / own:.1f}×" if key in sign else "neither")
        ratios.append(peer / own if key in sign else math.nan)
    return cells, ratios


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="of each solver on each function")
    most = parser.parse_args().runs
    shapes = {case[0] for cases in GROUPS.values() for case in cases}
    functions = {s: (placed(s), numba.njit(placed(numba.njit(s)))) for s in shapes}
    # Without its local search, scipy mostly uses up its whole budget.
    for polish, runs in ((True, most), (False, -(-most // 3))):
        print(f"\nLocal search {'on' if polish else 'off'}; ms (hits in {runs} runs)\n")
        print("| Function | scipy, Python | ours | sooner | scipy, compiled | ours | sooner |")
        print("|---|--:|--:|--:|--:|--:|--:|")
        for group, cases in GROUPS.items():
            ratios = []
            for case in cases:
                cells, pair = compare(case, functions[case[0]], polish, runs)
                ratios.append(pair)
                name = f"{'rotated ' * case[2]}{case[0].__name__.replace('_', '-')} {case[3]}"
                print("|", " | ".join([name, *cells]), "|", flush=True)
            if group == "shifted":
                plain, native = np.exp(np.nanmean(np.log(ratios), axis=0))
                print(f"| **Geometric mean** | | | **{plain:.1f}×** | | | **{native:.0f}×** |")


if __name__ == "__main__":
    main()
