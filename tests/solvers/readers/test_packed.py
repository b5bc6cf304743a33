import bz2
import gzip
import io
import lzma
import tracemalloc
import zipfile

import pytest

from solvers.errors import InputError
from solvers.readers import packed
from solvers.readers.quadratic import read_gset
from solvers.readers.solutions import read_solution
from solvers.readers.targets import read_targets


def zipped(data, names=("graph.txt", "__MACOSX/._graph.txt")):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, data)
    return file.getvalue()


PACKERS = {".gz": gzip.compress, ".BZ2": bz2.compress, ".xz": lzma.compress, ".zip": zipped}
every_ending = pytest.mark.parametrize("ending", PACKERS)


@every_ending
def test_a_compressed_file_reads_like_the_plain_one(saved, ending):
    pack = PACKERS[ending]
    assert read_gset(saved(pack(b"3 1\r\n1 2 7\r\n"), f"g.txt{ending}")).values.tolist() == [7]
    assert read_solution(saved(pack(b"2 9\n2 1\n"), f"a.sln{ending}")) == [1, 0]
    assert read_targets(saved("file,best_known\ng.txt,7\n")).find(f"g.txt{ending}").value == 7


@every_ending
def test_damage_is_named(saved, ending):
    whole = PACKERS[ending](b"1 2 7\n" * 100)
    for content in (whole[:-9], b"1 2 7\n", whole[:40] + b"\xff\xff\xff" + whole[12:]):
        with pytest.raises(InputError, match="cannot be unpacked"):
            read_gset(saved(content, f"g{ending}"))


def test_an_archive_of_several_files_is_refused(saved):
    with pytest.raises(InputError, match="2 files"):
        read_gset(saved(zipped(b"1 2\n", "ab"), "g.zip"))


def test_the_limit_is_checked_without_holding_the_content(saved, monkeypatch):
    monkeypatch.setattr(packed, "MAX_UNPACKED_BYTES", 20_000_000)
    monkeypatch.setattr(packed, "_HELD_UNCHECKED", 1000)
    assert len(packed.read_bytes(saved(gzip.compress(b" " * 20_000_000), "a.gz"))) == 20_000_000
    path = saved(gzip.compress(b" " * 20_000_001), "a.gz")
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="past the limit of 20,000,000 bytes"):
            packed.read_bytes(path)
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()
