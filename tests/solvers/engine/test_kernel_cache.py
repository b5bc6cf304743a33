import numba
import pytest

from solvers.engine import kernel_cache
from solvers.engine.kernels import kernel


def double(x):
    return 2 * x


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """Returns the kernel as a new process would get it, and says whether it was compiled."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))

    def was_compiled():
        made = kernel.__wrapped__(double)
        assert made(21) == 42
        return not sum(made.stats.cache_hits.values())

    return was_compiled


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-9], lambda b: b[:-9] + b"x" * 9])
def test_a_damaged_file_is_replaced(fresh, tmp_path, damage):
    assert fresh() and not fresh()
    (file,) = tmp_path.glob("cache/*/*")
    file.write_bytes(damage(file.read_bytes()))
    assert fresh() and not fresh()


def test_a_folder_that_cannot_be_made_gives_way_to_a_private_temporary_one(fresh, tmp_path):
    (tmp_path / "cache").write_text("in the way")
    assert fresh() and not fresh()
    (shared,) = tmp_path.glob("anneal-sweep-kernels-*")
    assert shared.stat().st_mode & 0o777 == 0o700
    shared.chmod(0o777)  # others could now have put code there
    assert fresh()


def test_a_full_disk_only_costs_time(fresh, tmp_path, monkeypatch):
    def full(path, content):
        path.touch()
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(kernel_cache.Path, "write_bytes", full)
    assert fresh() and fresh()
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
