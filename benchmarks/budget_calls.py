"""Run by `budgets` with another checkout's code: the best of its anneals that fit the time."""

import pickle
import sys
import time

import solvers


def best_by_hand(problem, seconds, restarts, seed):
    steps = 100 * problem.size
    solvers.anneal(problem, steps=10, restarts=restarts)
    for share in (0.1, 1.0):  # two timings, so that the pilot does not count as moves
        timings = []
        for trial in (10, steps):
            before = time.process_time()
            solvers.anneal(problem, steps=trial, restarts=restarts)
            timings.append(time.process_time() - before)
        steps = int(steps * share * (seconds - timings[0]) / max(timings[1] - timings[0], 0.005))
    return solvers.anneal(problem, steps=steps, restarts=restarts, seed=seed).best


if __name__ == "__main__":
    model, seconds, seeds = pickle.load(sys.stdin.buffer)
    problem = solvers.Tsp.read(model) if isinstance(model, str) else solvers.MaxCut(model)
    counts = (1, 8) if isinstance(model, str) else (1, 64)
    results = [[best_by_hand(problem, seconds, n, seed) for seed in range(seeds)] for n in counts]
    pickle.dump(results, sys.stdout.buffer)
