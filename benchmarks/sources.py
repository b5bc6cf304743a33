"""Runs the example specs that repeat the tutorial and test the paper's claim."""

import tempfile
from pathlib import Path

from scipy.stats import wilcoxon

import sweep
from benchmarks.tables import print_table

EXAMPLES = Path(__file__).parent.parent / "examples"


def run(name):
    with tempfile.TemporaryDirectory() as out:
        return sweep.run(EXAMPLES / f"{name}.toml", out, workers=0, progress=False).runs


def queens():
    for name, runs in run("tutorial-queens").groupby("instance"):
        solved = f"{(runs.best == 0).sum()} of {len(runs)}"
        yield (
            name,
            solved,
            f"{runs.steps_done.median():,.0f}",
            f"{1e3 * runs.seconds.median():.2f} ms",
        )


def cities():
    runs = run("tutorial-cities")
    runs["excess"] = runs.best / runs.best.min() - 1
    means = runs.pivot_table("excess", "schedule", ["move_scale", "cool_every"])
    header = ["Schedule", *(f"{scale}, every {every:,}" for scale, every in means)]
    print_table(header, ([name, *(f"{x:.1%}" for x in row)] for name, row in means.iterrows()))
    print(f"Median restart: {1e3 * runs.seconds.median():.1f} ms\n")


def paper():
    runs = run("state-variation")
    runs["rule"] = runs.t0_method.where(runs.t0_accept.isna(), "both")
    for name, on_instance in runs.groupby("instance"):
        row = [name.removesuffix("-shift1")]
        for _, level in on_instance.groupby("cool_every"):
            shortfalls = level.assign(over=level.best - level.target)
            paired = shortfalls.pivot(index="restart", columns="rule", values="over")
            row.append(f"{paired.johnson.median():.3g}")
            for rule in ("state-variation", "both"):
                differences = paired[rule] - paired.johnson
                mark = " +" if differences.median() < 0 else " −"
                is_clear = wilcoxon(differences).pvalue < 0.01
                row.append(f"{paired[rule].median():.3g}{mark * int(is_clear)}")
        yield row


if __name__ == "__main__":
    print_table(["Board", "Solved", "Median moves", "Median time"], queens())
    cities()
    rules = [f"{rule}, {every}" for every in (1, 100) for rule in ("Cost", "State", "Both")]
    print_table(["Function", *rules], paper())
