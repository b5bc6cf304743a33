"""Sends Ctrl-C at random moments to every kind of problem, through anneal, minimize and solve.

The argument is the number of signals. With an empty NUMBA_CACHE_DIR, many land in compiling.
"""

import itertools
import os
import random
import signal
import sys
import threading
import time
import warnings
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np
import psutil

import solvers
from tests.solvers.golden.cases import ENGINES, bowl


def calls() -> dict[str, Callable[[], Any]]:
    found: dict[str, Callable[[], Any]] = {}
    for name, (make, _) in ENGINES.items():
        found[f"anneal {name}, short"] = partial(solvers.anneal, make(), steps=100)
        found[f"anneal {name}, long"] = partial(solvers.anneal, make(), duration=100, restarts=12)
        found[f"solve {name}"] = partial(solvers.solve, make(), 100, workers=2)
    for name, function in (("plain", bowl), ("compiled", numba.njit(bowl))):
        found[f"minimize {name}"] = partial(solvers.minimize, function, [(-5, 5)] * 3)
    return found


def interrupted(call: Callable[[], Any], delay: float) -> tuple[str, float]:
    """How repeating the call ends, and how long after the signal."""
    sent = []

    def send() -> None:
        sent.append(time.monotonic())
        os.kill(os.getpid(), signal.SIGINT)

    try:
        threading.Timer(delay, send).start()
        while not sent or time.monotonic() < sent[0] + 30:
            result = call()
            if getattr(result, "stop_reason", None) == "interrupt":
                return "its best so far", time.monotonic() - sent[0]
        ending = "LOST"
    except KeyboardInterrupt:
        ending = "KeyboardInterrupt"
    return ending, time.monotonic() - sent[0]


def main(count: int = 200) -> None:
    warnings.simplefilter("ignore")
    chance, endings, waits = random.Random(0), Counter[str](), []
    for name, call in itertools.islice(itertools.cycle(calls().items()), count):
        ending, wait = interrupted(call, 10 ** chance.uniform(-2.5, -0.7))
        is_tidy = signal.getsignal(signal.SIGINT) is signal.default_int_handler
        is_tidy &= not psutil.Process().children()
        endings[ending if is_tidy and ending != "LOST" else f"FAULT in {name}: {ending}"] += 1
        waits.append(wait)
    print(dict(endings), f"after {np.median(waits):.3f} s (median), at most {max(waits):.2f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
