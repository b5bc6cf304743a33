"""The `sweep` command. Each subcommand imports what it needs only when it runs."""

import gc
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from solvers.errors import InputError
from sweep.cli import catalogue, check, cluster, compare, pages, run, stored_rows, tune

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
    compare.compare,
    stored_rows.best,
    pages.report,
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
    with explained():
        app(arguments, prog_name="sweep")


def main() -> None:
    # Importing numba makes a million objects, none of them garbage.
    gc.set_threshold(1_000_000)
    # OpenBLAS's idle threads otherwise spin while the imports need the cores.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "10")
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        run_command(sys.argv[1:])
    except BrokenPipeError:  # as in `sweep compare DIR | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(128 + signal.SIGPIPE)
    finally:
        gc.freeze()  # spares the exit a walk over all of them
