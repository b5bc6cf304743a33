import itertools
import signal
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest

import solvers
from solvers.engine import kernels


def interrupt_at(count, call):
    """Raise SIGINT as the Python function with this number begins. True if there was one."""
    calls, sent = itertools.count(), []

    def profile(frame, event, _):
        if event == "call" and next(calls) == count:
            sent.append(True)
            sys.setprofile(None)
            signal.getsignal(signal.SIGINT)(signal.SIGINT, frame)

    sys.setprofile(profile)
    try:
        call()
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
    assert not sent, f"the interrupt in call {count} was lost"
    return False


class Climber:
    def start(self, rng):
        return 3.0

    def cost(self, x):
        return abs(x)

    def neighbour(self, x, rng):
        return x + rng.uniform(-1, 1)


@pytest.mark.parametrize("problem", [solvers.Tsp.random(10), Climber()], ids=["compiled", "plain"])
def test_ctrl_c_in_any_python_code_of_a_launch_is_a_keyboard_interrupt(problem):
    from solvers.engine.launch import launch_starts
    from solvers.problems.adapters import as_problem

    problem = as_problem(problem)
    engine = problem.engine(*next((move, s[0]) for move, s in problem.moves.items()), 1)

    def call():
        launch_starts(engine, np.arange(2))

    call()
    try:
        count = sum(1 for _ in itertools.takewhile(lambda n: interrupt_at(n, call), range(5000)))
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    assert 20 < count < 5000


def test_the_users_own_handler_runs_and_stays():
    def stop(number, frame):
        raise TimeoutError

    before = signal.signal(signal.SIGUSR1, stop)
    try:
        with pytest.raises(TimeoutError):
            solvers.anneal(
                solvers.Tsp.random(10),
                steps=10**14,
                callback=lambda _: signal.raise_signal(signal.SIGUSR1),
            )
        assert signal.getsignal(signal.SIGUSR1) is stop
    finally:
        signal.signal(signal.SIGUSR1, before)


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_long_compile_says_so_on_a_terminal(monkeypatch, capsys, is_terminal):
    moments = itertools.count(0, 0.3)
    monkeypatch.setattr(kernels, "time", NamedTuple("Clock", monotonic=object)(moments.__next__))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.setattr(kernels, "_between_passes", kernels._BetweenPasses())
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr(kernels.KernelCache, "load_overload", lambda *_: None)
    assert kernels.kernel(lambda x: x + 1)(1) == 2
    assert capsys.readouterr().err.count("Compiling") == is_terminal


@pytest.mark.slow
def test_real_signals_end_every_kind_of_call_cleanly():
    command = [sys.executable, "-m", "benchmarks.ctrl_c", "60"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, check=True)
    assert "KeyboardInterrupt" in done.stdout and "FAULT" not in done.stdout and not done.stderr
