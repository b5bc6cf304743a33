"""Small studies, and problems whose best setting is known."""

import hashlib
import math
import statistics

import sweep


def by_ratios(low, high):
    return {"low": low, "high": high, "log": True}


def tours(trials=12, **settings):
    space = {
        "t0": {"kind": "auto", "factor": by_ratios(0.1, 10)},
        "schedule": [{"kind": "geometric", "alpha": {"low": 0.8, "high": 0.99}}, "linear"],
    }
    return {
        "seed": 3,
        "restarts": 4,
        "problem": [{"kind": "tsp", "cities": 25, "instance_seed": [1, 2]}],
        "settings": {"steps": 1000, **(settings or space)},
        "tune": {"trials": trials},
    }


def tune(spec, out, **options):
    return sweep.tune(spec, out, **{"workers": 0, "progress": False} | options)


class Bowl:
    """One move gives `scale·(slope·log10(T/best)² + noise) + offset`, with normal noise.

    The noise is drawn anew for each temperature, so a slope of 0 makes all settings equal.
    """

    def __init__(self, best=1e3, slope=1.0, scale=1.0, offset=0.0, sense="min", breaks=()):
        self.best, self.slope, self.scale, self.offset = best, slope, scale, offset
        self.sense, self.breaks = sense, breaks
        self.sign = 1 if sense == "min" else -1

    def start(self, rng):
        return 1000.0

    def cost(self, state):
        return self.sign * self.scale * state + self.offset

    def neighbour(self, state, rng, temperature):
        if self.breaks and self.breaks[0] < temperature < self.breaks[1]:
            raise RuntimeError("too hot to handle")
        digest = hashlib.sha256(f"{rng.random()} {temperature}".encode()).digest()
        noise = statistics.NormalDist().inv_cdf((int.from_bytes(digest[:6]) + 0.5) / 2**48)
        return self.slope * min(math.log10(temperature / self.best) ** 2, 25) + noise


def bowls(*problems, trials=30, restarts=8, seed=0, roles=(), **tune_table):
    """The default temperature is about 1 on the unit scale, far from a best one of 1,000."""
    roles = [*roles, *["train"] * len(problems)]
    return {
        "seed": seed,
        "restarts": restarts,
        "traces": 0,
        "problem": [
            {"kind": "python", "object": problem, "name": f"bowl{i}", "role": roles[i]}
            for i, problem in enumerate(problems)
        ],
        "settings": {"steps": 1, "schedule": "constant", "t0": by_ratios(1, 1e6)},
        "tune": {"trials": trials, **tune_table},
    }
