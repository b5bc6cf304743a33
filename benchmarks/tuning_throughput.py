"""Trials per second against Ray Tune, and how busy long trials keep the workers.

    python -m benchmarks.tuning_throughput

A short trial is one restart on one tour, so that racing saves nothing. Both tuners use TPE, the
same annealer, and one Ray with two workers that is already running.
"""

import argparse
import contextlib
import io
import os
import tempfile
import time

import optuna
from ray import tune
from ray.tune.search.optuna import OptunaSearch

import solvers
import sweep
from benchmarks.tables import print_table
from sweep.execution.embedded import embedded_ray

WORKERS, CITIES = 2, 200
T0, T_FINAL = (0.03, 0.1), (0.001, 0.004)  # narrow, so that all trials take about as long


def anneal(problem, steps, t0, t_final):
    return solvers.anneal(problem, steps=steps, t0=t0, t_final=t_final, restarts=1).best


def steps_for(seconds):
    """The moves that one core makes in so long."""
    problem, steps = solvers.Tsp.random(CITIES), 5_000_000
    anneal(problem, 1000, 0.055, 0.002)
    started = time.process_time()
    anneal(problem, steps, 0.055, 0.002)
    return round(steps * seconds / (time.process_time() - started))


def ours(trials, steps, restarts=1):
    """The seconds that a study takes with its confirmation, and its rows."""
    spans = {"t0": T0, "t_final": T_FINAL}
    settings = {key: {"low": low, "high": high, "log": True} for key, (low, high) in spans.items()}
    spec = {
        "restarts": restarts,
        "problem": {"kind": "tsp", "cities": CITIES},
        "settings": settings | {"steps": steps},
        "tune": {"trials": trials},
    }
    with tempfile.TemporaryDirectory() as out:
        started = time.perf_counter()
        results = sweep.tune(spec, out, workers=WORKERS, progress=False)
        return time.perf_counter() - started, results.runs


def ray_tune(trials, steps, reuse_actors, loggers):
    """Trials per second from the first result to the last, so without Ray Tune's start."""
    os.environ["TUNE_DISABLE_AUTO_CALLBACK_LOGGERS"] = "0" if loggers else "1"
    problem, ended = solvers.Tsp.random(CITIES), []

    class Clock(tune.Callback):
        def on_trial_complete(self, **details):
            ended.append(time.perf_counter())

    def trial(config):
        return {"best": anneal(problem, steps, config["t0"], config["t_final"])}

    search = OptunaSearch(sampler=optuna.samplers.TPESampler(seed=0))
    options = tune.TuneConfig(
        metric="best", mode="min", search_alg=search, num_samples=trials, reuse_actors=reuse_actors
    )
    with tempfile.TemporaryDirectory() as out:
        tuner = tune.Tuner(
            trial,
            param_space={"t0": tune.loguniform(*T0), "t_final": tune.loguniform(*T_FINAL)},
            tune_config=options,
            run_config=tune.RunConfig(storage_path=out, verbose=0, callbacks=[Clock()]),
        )
        with contextlib.redirect_stdout(io.StringIO()):
            tuner.fit()
    return (trials - 1) / (ended[-1] - ended[0])


def short_trials(trials):
    steps = steps_for(0.01)
    seconds, runs = ours(trials, steps)
    searched = runs[runs.phase == "search"]
    rate = trials / seconds
    print(f"{trials} trials of {1e3 * searched.seconds.mean():.1f} ms", end=", ")
    print(f"and {len(runs) - len(searched)} restarts of confirmation\n")
    theirs = {
        "Ray Tune, as it comes": ray_tune(6, steps, reuse_actors=False, loggers=True),
        "Ray Tune, actors reused": ray_tune(trials // 2, steps, reuse_actors=True, loggers=True),
        "Ray Tune, actors reused, no loggers": ray_tune(trials // 2, steps, True, loggers=False),
    }
    rates = {"sweep.tune, confirmation included": rate} | theirs
    rows = ([name, f"{other:.1f}", f"{rate / other:.1f}×"] for name, other in rates.items())
    print_table(["tuner", "trials per second", "ours is faster by"], rows)


def long_trials(trials):
    """A trial that runs in full takes a second, in sixteen restarts."""
    seconds, runs = ours(trials, steps_for(1 / 16), restarts=16)
    busy = runs.seconds.sum() / (WORKERS * seconds)
    row = [trials, f"{16 * runs.seconds.mean():.2f} s", f"{seconds:.1f} s", f"{busy:.0%}"]
    print_table(["trials", "a full trial", "study", "workers annealing"], [row])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", type=int, default=400, help="trials of 10 ms")
    parser.add_argument("--long", type=int, default=100, help="trials of a second")
    arguments = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with embedded_ray(WORKERS):
        ours(8, steps_for(0.01))  # so that both workers have loaded the annealer
        if arguments.long:
            long_trials(arguments.long)
        if arguments.short:
            short_trials(arguments.short)


if __name__ == "__main__":
    main()
