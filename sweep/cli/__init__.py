"""The `sweep` command. Each subcommand imports what it needs only when it runs."""

import gc
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import typer

from solvers.errors import InputError
from sweep.cli import catalogue, check, cluster, compare, pages, run, solve, stored_rows, tune
from sweep.cli.streams import guarded_streams
from sweep.execution.signals import STOPPING, interrupts
from sweep.experiment.loading import show_loading

_SWEEPS = ("run", "tune")
_LOADS_PROBLEMS = (*_SWEEPS, "check", "replay", "solve", "submit")

app = typer.Typer(
    help="Measure which annealing schedule, α and T0 suit your problem.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in (
    run.run,
    tune.tune,
    solve.solve,
    compare.compare,
    stored_rows.best,
    pages.report,
    pages.figures,
    pages.serve,
    cluster.submit,
    cluster.status,
    cluster.logs,
    cluster.cancel,
    stored_rows.replay,
    check.check,
):
    app.command(short_help=_command.__doc__)(_command)
app.command("list", short_help=catalogue.list_components.__doc__)(catalogue.list_components)


@contextmanager
def explained() -> Iterator[None]:
    """Turn bad input into one message and exit code 2."""
    try:
        yield
    except InputError as error:
        from sweep.text import printable

        print("error:", "\n".join(map(printable, str(error).splitlines())), file=sys.stderr)
        sys.exit(2)


def run_command(arguments: list[str]) -> None:
    """Run one command line and exit with its code."""
    with explained(), show_loading():
        app(arguments, prog_name="sweep")


def _fix_hash_seed() -> None:
    """Start again with one seed for `hash`, so that a set of strings has one order in every run."""
    is_own_process = sys.orig_argv[1 - len(sys.argv) :] == sys.argv[1:]
    if not os.environ.get("PYTHONHASHSEED") and is_own_process:
        signal.pthread_sigmask(signal.SIG_BLOCK, STOPPING)  # until `main` is ready for them
        os.execve(sys.executable, sys.orig_argv, os.environ | {"PYTHONHASHSEED": "0"})


@contextmanager
def _stoppable() -> Iterator[None]:
    try:
        with interrupts() as signals:
            try:
                yield
            except SystemExit:
                signals.check()  # typer takes every interrupt for Ctrl-C
                raise
    finally:
        for number in STOPPING:  # the exit code is settled
            signal.signal(number, signal.SIG_IGN)


def main() -> None:
    command = sys.argv[1] if sys.argv[1:] else None
    if command in _LOADS_PROBLEMS:
        _fix_hash_seed()
    # Importing numba makes a million objects, none of them garbage.
    gc.set_threshold(1_000_000)
    # OpenBLAS's idle threads otherwise spin while the imports need the cores.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "10")
    try:
        is_sweep = command in _SWEEPS
        with guarded_streams(is_sweep), _stoppable() if is_sweep else nullcontext():
            signal.pthread_sigmask(signal.SIG_UNBLOCK, STOPPING)
            run_command(sys.argv[1:])
    finally:
        gc.freeze()  # spares the exit a walk over all of them
