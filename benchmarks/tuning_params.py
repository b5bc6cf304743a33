"""Tuning penalties and move mixes: what we and plain TPE find, and for how many moves.

    python -m benchmarks.tuning_params [--seeds 10] [--first-seed 0] [--task routing]

Both train on the same instances. What they find is then run on other instances and seeds.
"""

import argparse
import tempfile

import numpy as np
import optuna

import sweep
from benchmarks import penalty_tasks as tasks
from benchmarks.tables import print_table
from benchmarks.tuning import by_ratios, with_margin
from examples.routing import routing
from solvers.engine.rng import restart_seeds
from solvers.resolved import resolve
from solvers.restarts import run
from solvers.scores import scored
from solvers.setting import Setting
from sweep.experiment.instances import load_instances
from sweep.experiment.plan import space_of
from sweep.experiment.spec import load_spec
from sweep.verdict.optuna_study import quiet_optuna

TRIALS, RESTARTS = 100, 16
TRAINING, HELD_OUT, JUDGING_RESTARTS, JUDGING_SEED = (1, 2), (101, 102, 103), 64, 987_654_321
SHARE, PENALTY = by_ratios(0.02, 1), by_ratios(1, 1000)


def tour_task(penalties):
    return (
        lambda seed: {"object": tasks.tour_qubo, "score": tasks.tour_score(seed)},
        {
            "sweeps": 100,
            "params": dict.fromkeys(["once_a_step", "once_a_city"], penalties),
            "t0": {"kind": "auto", "factor": by_ratios(0.25, 4)},
            "t_final": {"kind": "auto", "factor": by_ratios(0.25, 4)},
        },
    )


TASKS = {
    "tour QUBO": tour_task(by_ratios(3, 3000)),  # the best penalty lies near the middle
    "tour QUBO, off centre": tour_task(by_ratios(10, 10_000)),
    "routing": (
        lambda seed: {"object": routing.make, "score": routing.score},
        {
            "steps": 8000,
            "params": {"penalty": PENALTY} | dict.fromkeys(["swap", "shift", "reverse"], SHARE),
        },
    ),
    "rostering": (
        lambda seed: {"object": tasks.roster, "score": tasks.roster_score},
        {
            "steps": 8000,
            "params": dict.fromkeys(["cover", "load", "rest"], PENALTY)
            | dict.fromkeys(["change", "trade", "move_day"], SHARE),
        },
    ),
}


class Family:
    """Some instances. A cost counts from the default's mean, in its standard deviations."""

    def __init__(self, task, seeds):
        table, settings = TASKS[task]
        self.tables = [
            {"kind": "python", "name": f"i{seed}", "args": {"seed": seed}, **table(seed)}
            for seed in seeds
        ]
        self.instances = load_instances(load_spec({"problem": self.tables}))
        self.budget = {key: settings[key] for key in settings.keys() & {"steps", "sweeps"}}
        default = self.scores(self.budget, JUDGING_SEED, JUDGING_RESTARTS)
        self.mean, self.spread = (f(default, axis=1)[:, None] for f in (np.nanmean, np.nanstd))

    def scores(self, values, seed, count):
        setting, rows = Setting.parse(values), []
        seeds, none = restart_seeds(seed, np.arange(count)), np.zeros(count, int)
        for instance in self.instances:
            problem = instance.variant(setting.params).problem
            runs = run(problem, [resolve(problem, setting, {})], none, seeds, none > 0, 1, True)
            rows.append(scored(problem, runs).columns["score"])
        return np.array(rows)

    def cost(self, values, seed, count):
        """An infeasible restart counts as three deviations worse than the default."""
        standard = (self.scores(values, seed, count) - self.mean) / self.spread
        return np.nan_to_num(standard, nan=3.0).mean()


def plain_tpe(family, settings, seed):
    """The usual recipe: every trial runs every restart. Returns the best values after each."""
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    space, tried, history = space_of(settings, []), [], []

    def objective(trial):
        tried.append(space.draw(lambda dimension: dimension.suggest(trial))[1])
        return family.cost(tried[-1], seed, RESTARTS)

    for _ in range(TRIALS):
        study.optimize(objective, n_trials=1)
        history.append(tried[study.best_trial.number])
    return history


def ours(family, settings, seed):
    """Returns best.toml's values, whether it is a gain, and the share of plain TPE's restarts."""
    spec = {"seed": seed, "restarts": RESTARTS, "problem": family.tables, "settings": settings}
    with tempfile.TemporaryDirectory() as out:
        results = sweep.tune(spec | {"tune": {"trials": TRIALS}}, out, workers=0, progress=False)
        advice, restarts = results.recommendation, results.status().done
    return advice.settings, advice.improved, restarts / (TRIALS * len(TRAINING) * RESTARTS)


def task_row(task, seeds):
    training, held_out, settings = Family(task, TRAINING), Family(task, HELD_OUT), TASKS[task][1]
    rows = []
    for seed in seeds:
        values, improved, share = ours(training, settings, seed)
        history = plain_tpe(training, settings, seed)
        found = (values, history[-1], history[round(share * TRIALS) - 1])
        costs = [held_out.cost(one, JUDGING_SEED, JUDGING_RESTARTS) for one in found]
        rows.append([share, improved, *costs])
    share, improved, *costs = np.array(rows).T
    figures = map(with_margin, [*costs, costs[0] - costs[1]])
    return task, f"{improved.sum():.0f} of {len(seeds)}", f"{share.mean():.0%}", *figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--task", choices=TASKS, action="append")
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    header = [
        "task",
        "gain confirmed",
        "our moves",
        "ours",
        "plain TPE",
        "at our moves",
        "difference",
    ]
    with quiet_optuna():
        print_table(header, (task_row(task, seeds) for task in arguments.task or TASKS))


if __name__ == "__main__":
    main()
