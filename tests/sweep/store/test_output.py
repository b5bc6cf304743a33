from pathlib import Path

import pytest

from sweep.store.folder import Folder, StoreError
from sweep.store.output import OutputFile


@pytest.fixture(autouse=True)
def at_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.mark.parametrize("given", ["a/r.html", "~/a/r.html", "file://{}/a/r.html"])
def test_a_file_is_found_as_a_results_folder_is(tmp_path, given):
    written = OutputFile(given.format(tmp_path), [".html"]).write(b"page")
    assert written.read_bytes() == (tmp_path / "a/r.html").read_bytes() == b"page"


@pytest.mark.parametrize("kind", [OutputFile, Folder])
@pytest.mark.parametrize("given", ["what://key:hunter2@box/r", Path("s3://key:hunter2@box/r"), ""])
def test_a_bad_location_shows_no_secret_and_makes_no_folder(tmp_path, kind, given):
    with pytest.raises(StoreError) as refusal:
        kind(given)
    assert "hunter2" not in str(refusal.value) and not list(tmp_path.iterdir())


def test_a_misleading_suffix_and_a_full_device_are_refused():
    with pytest.raises(StoreError, match=r"End its name in \.html"):
        OutputFile("r.pdf", [".html"])
    with pytest.raises(StoreError, match="/dev/full cannot be written: No space"):
        OutputFile("/dev/full").write(b"page")
