import os
import subprocess
import sys
from pathlib import Path

import pytest
import tomli_w


@pytest.fixture(scope="session")
def instances():
    """The folder of public benchmark instances."""
    folder = os.environ.get("ANNEAL_SWEEP_INSTANCES")
    if not folder:
        pytest.skip("set ANNEAL_SWEEP_INSTANCES to a folder of public instances")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def shared_ray():
    """One private Ray with two workers, which every sweep in this process then uses."""
    from sweep.execution.embedded import embedded_ray

    with embedded_ray(2):
        yield


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs `sweep ARGUMENTS` in this process, in a temporary folder. Returns (code, out, err)."""
    from sweep.cli import run_command

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "160")

    def call(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ending:
            run_command([str(argument) for argument in arguments])
        return (ending.value.code or 0, *capsys.readouterr())

    return call


@pytest.fixture
def start_sweep(tmp_path):
    """Starts `sweep ARGUMENTS` as a process in a group of its own, in a temporary folder."""
    processes = []

    def start(*arguments, **options):
        command = [sys.executable, "-m", "sweep", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        processes.append(
            subprocess.Popen(command, cwd=tmp_path, start_new_session=True, **pipes | options)
        )
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture
def write_spec(tmp_path):
    """Saves a dict as a TOML spec in the temporary folder."""

    def write(tables, name="spec.toml"):
        (tmp_path / name).write_text(tomli_w.dumps(tables))
        return tmp_path / name

    return write
