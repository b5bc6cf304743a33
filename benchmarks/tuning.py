"""How good a setting each tuner finds, and for how many annealing moves.

    python -m benchmarks.tuning [--seeds 24] [--family tsp]

Every tuner uses this package's annealer and the same training instances. What it recommends is
then run on other instances and seeds.
"""

import argparse
import functools
import itertools
import json
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import optuna
from scipy import stats

import sweep
from benchmarks.tables import print_table
from solvers.engine.rng import restart_seeds
from solvers.resolved import resolve
from solvers.restarts import run
from solvers.setting import Setting
from sweep.experiment.instances import load_instances
from sweep.experiment.plan import space_of
from sweep.experiment.spec import load_spec
from sweep.verdict.optuna_study import quiet_optuna

TRIALS, RESTARTS = 100, 8
TRAINING, HELD_OUT, JUDGING_RESTARTS = range(4), range(100, 108), 96
JUDGING_SEED = 987_654_321
SCHEDULES = ["geometric", "linear", "lundy-mees"]


def by_ratios(low, high):
    return {"low": low, "high": high, "log": True}


def tours(seeds, folder):
    return {"kind": "tsp", "cities": 100, "instance_seed": list(seeds)}


def graphs(seeds, folder):
    """Random graphs of 400 vertices and 1,600 edges that weigh +1 or -1."""
    pairs, files = np.transpose(np.triu_indices(400, 1)) + 1, []
    for seed in seeds:
        chance = np.random.default_rng(seed)
        edges = np.c_[chance.choice(pairs, 1600, replace=False), chance.choice([-1, 1], 1600)]
        files.append(str(folder / f"graph{seed}.txt"))
        np.savetxt(files[-1], edges, "%d", header="400 1600", comments="")
    return {"kind": "maxcut", "file": files}


def functions(seeds, folder):
    return {"kind": "function", "function": "rastrigin", "dimension": 10, "shift_seed": list(seeds)}


# Each space is what someone who knows the size of the costs might write: T0 spans four powers of
# ten around a typical change of cost, and the last temperature lies below that.
FAMILIES = {
    "tsp": (
        tours,
        {
            "steps": 10_000,
            "t0": by_ratios(0.01, 100),
            "t_final": by_ratios(1e-6, 0.01),
            "schedule": SCHEDULES,
            "move": ["mixed", "2-opt", "segment", "reverse"],
        },
    ),
    "maxcut": (
        graphs,
        {
            "steps": 40_000,
            "t0": by_ratios(0.5, 5000),
            "t_final": by_ratios(5e-5, 0.5),
            "schedule": SCHEDULES,
        },
    ),
    "rastrigin": (
        functions,
        {
            "steps": 2_000,
            "t0": by_ratios(0.1, 1000),
            "t_final": by_ratios(1e-5, 0.1),
            "schedule": SCHEDULES,
            "move": ["cauchy", "gaussian", "fsa"],
        },
    ),
}


class Annealer:
    """Some instances, whose results are given relative to those of the untuned default."""

    def __init__(self, table, steps):
        self.problems = [one.problem for one in load_instances(load_spec({"problem": table}))]
        self.memos = [{} for _ in self.problems]
        self.offsets = np.zeros(len(self.problems))
        self.default = self.all_costs({"steps": steps}, JUDGING_SEED, JUDGING_RESTARTS)
        self.offsets = self.default.mean(axis=1)

    def costs(self, instance, values, seed, restarts):
        problem, count = self.problems[instance], len(restarts)
        resolved = resolve(problem, Setting.parse(values), self.memos[instance])
        seeds, nothing = restart_seeds(seed, np.array(restarts)), np.zeros(count, int)
        best = run(problem, [resolved], nothing, seeds, nothing > 0, 1).columns["best"]
        return problem.sign * best - self.offsets[instance]

    def all_costs(self, values, seed, restarts):
        instances = range(len(self.problems))
        return np.array([self.costs(i, values, seed, range(restarts)) for i in instances])


class Found(NamedTuple):
    values: dict
    moves: int
    improved: bool = False


def plain_tpe(annealer, settings, seed):
    """The usual recipe: every trial runs every restart. Returns the best after each trial."""
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    space, history, tried = space_of(settings, []), [], []

    def objective(trial):
        tried.append(space.draw(lambda parameter: parameter.suggest(trial))[1])
        return annealer.all_costs(tried[-1], seed, RESTARTS).mean()

    for trials in range(1, TRIALS + 1):
        study.optimize(objective, n_trials=1)
        moves = trials * len(TRAINING) * RESTARTS * settings["steps"]
        history.append(Found(tried[study.best_trial.number], moves))
    return history


def wilcoxon_tpe(annealer, settings, seed, most_moves):
    """As Optuna's tutorial has it, except that only a trial that ran in full can be the best."""
    pruner = optuna.pruners.WilcoxonPruner(p_threshold=0.1)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed), pruner=pruner)
    space, chance = space_of(settings, []), np.random.default_rng(seed)
    moves, best = 0, (np.inf, {})

    def objective(trial):
        nonlocal moves, best
        values = space.draw(lambda parameter: parameter.suggest(trial))[1]
        costs = []
        for unit in chance.permutation(len(TRAINING) * RESTARTS).tolist():
            restart, instance = divmod(unit, len(TRAINING))
            costs += annealer.costs(instance, values, seed, [restart]).tolist()
            moves += settings["steps"]
            # A trace of noise breaks ties, for which SciPy's test takes a hundred times as long.
            trial.report(costs[-1] + 1e-9 * chance.normal(), unit)
            if trial.should_prune():
                return np.mean(costs)
        best = min(best, (np.mean(costs), values), key=lambda pair: pair[0])
        return np.mean(costs)

    while moves < most_moves:
        study.optimize(objective, n_trials=1)
    return Found(best[1], moves)


def ours(table, settings, seed):
    """Counts every move in the folder, the confirmation's too."""
    spec = {"seed": seed, "restarts": RESTARTS, "problem": table, "settings": settings}
    with tempfile.TemporaryDirectory() as out:
        results = sweep.tune(spec | {"tune": {"trials": TRIALS}}, out, workers=0, progress=False)
        moves = int(results.read(["steps_done"])["steps_done"].to_numpy().sum())
        return Found(results.recommendation.tuned_settings, moves, results.recommendation.improved)


def contest(annealer, table, settings, seed):
    """What each tuner finds from one seed."""
    same, plain = ours(table, settings, seed), plain_tpe(annealer, settings, seed)
    return {
        "plain TPE": plain[-1],
        "plain TPE, at our moves": next(one for one in plain if one.moves >= same.moves),
        "WilcoxonPruner, at our moves": wilcoxon_tpe(annealer, settings, seed, same.moves),
        "ours": same,
        "ours, default space": ours(table, {"steps": settings["steps"]}, seed),
    }


def with_margin(values):
    return f"{np.mean(values):+.2f} ± {stats.t.ppf(0.975, len(values) - 1) * stats.sem(values):.2f}"


def family_rows(family, seeds, folder):
    make_table, settings = FAMILIES[family]
    table, steps = make_table(TRAINING, folder), settings["steps"]
    training, held_out = Annealer(table, steps), Annealer(make_table(HELD_OUT, folder), steps)
    deviation = held_out.default.std(axis=1, ddof=1).mean()

    @functools.cache
    def judged(values):
        costs = held_out.all_costs(json.loads(values), JUDGING_SEED, JUDGING_RESTARTS)
        return costs.mean() / deviation

    entries = defaultdict(list)
    for seed in range(seeds):
        for name, found in contest(training, table, settings, seed).items():
            entries[name].append(found)
    for name, found in entries.items():
        share = np.mean([one.moves for one in found]) / (TRIALS * len(TRAINING) * RESTARTS * steps)
        results = np.array([judged(json.dumps(one.values)) for one in found])
        advised = ["", ""]
        if name.startswith("ours"):
            improved = np.array([one.improved for one in found])
            advised = [with_margin(results * improved), f"{improved.sum()} of {seeds}"]
        yield family, name, f"{share:.0%}", with_margin(results), *advised


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=24)
    parser.add_argument("--family", choices=FAMILIES, action="append")
    arguments = parser.parse_args()
    print("Mean cost on held-out instances, in standard deviations of a restart above the")
    print("untuned default's (lower is better), with 95% intervals over the tuner's seeds.\n")
    header = ["family", "tuner", "moves", "best setting found", "best.toml", "gain confirmed"]
    with tempfile.TemporaryDirectory() as folder, quiet_optuna():
        families = arguments.family or FAMILIES
        rows = (family_rows(family, arguments.seeds, Path(folder)) for family in families)
        print_table(header, itertools.chain.from_iterable(rows))


if __name__ == "__main__":
    main()
