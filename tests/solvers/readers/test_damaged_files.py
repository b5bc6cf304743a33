"""Properties that every reader has, under damage to a small file of its format."""

import dataclasses
import random
import re

import numpy as np
import pytest

from solvers.errors import InputError
from solvers.readers.coordinates import read_cities
from solvers.readers.qaplib import read_qaplib
from solvers.readers.quadratic import read_gset, read_ising, read_qubo
from solvers.readers.solutions import read_solution
from solvers.readers.targets import read_targets


def read_two_targets(path):
    return [read_targets(path).find(name) for name in "ab"]


POINTS = "DIMENSION: 3\nEDGE_WEIGHT_TYPE: ATT\nNODE_COORD_SECTION\n1 10 2.5\n2 31 4\n3 5 6\n"
EXPLICIT = (
    "DIMENSION: 3\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: UPPER_ROW\n"
    "EDGE_WEIGHT_SECTION\n12 7\n9\n"
)
DIRECTED = EXPLICIT.replace("UPPER_ROW", "FULL_MATRIX").replace("12 7\n9", "0 1 7\n2 0 9\n3 4 0")
MARKET = "%%MatrixMarket matrix coordinate real symmetric"
# Each ends in a single digit: nothing can reveal a cut inside the last number.
WITH_SIZES = {
    "points.tsp": (read_cities, POINTS),
    "matrix.tsp": (read_cities, EXPLICIT),
    "graph.txt": (read_gset, "12 3\n1 2 1\n2 12 -1\n3 4 1\n"),
    "graph.col": (read_gset, "p edge 12 3\ne 1 2\ne 2 12\ne 3 4\n"),
    "graph.mtx": (read_gset, f"{MARKET}\n12 12 2\n2 1 3\n12 2 1\n"),
    "roads.atsp": (read_cities, DIRECTED),
    "matrix.csv": (read_cities, ",A,B,C\nA,0,12,7\nB,13,0,9\nC,7,9,0\n"),
    "model.sparse": (read_qubo, "3 3\n1 1 15\n1 2 -7\n2 3 4\n"),
    "model.qubo": (read_qubo, "p qubo 0 3 1 2\n0 0 1.5\nc couplers\n0 1 -7\n1 2 4\n"),
    "flows.dat": (read_qaplib, "2\n0 11\n12 0\n0 13\n14 0\n"),
    "best.tour": (read_solution, "DIMENSION: 4\nTOUR_SECTION\n2\n1\n3\n4\n"),
    "best.sln": (read_solution, "4 170\n2 1 3 4\n"),
}
SAMPLES = WITH_SIZES | {
    "model.ising": (read_ising, "1 2 0.5\n2 2 -1\n2 3 4\n"),
    "named.csv": (read_cities, "name,x,y\nA,1.5,20\nB,-3,4\nC,5,6\n"),
    "stops.csv": (read_cities, "stop,lat,lon\nA,1.5,20\nB,-3,4\nC,5,6\n"),
    "legs.csv": (read_cities, "from,to,km\nA,B,1.5\nB,C,20\nA,C,4\n"),
    "edges.csv": (read_gset, "source,target,weight\nA,B,1.5\nB,C,20\nA,C,4\n"),
    "model.qs": (read_qubo, "# ObjectiveOffset 25\n3 2\n1 1 15\n2 3 4\n"),
    "model.coo": (read_qubo, "# vartype=BINARY\n0 0 15\n1 2 4\n0 2 -1\n"),
    "square.txt": (read_qubo, "1 -2 0 3\n0 4 5 0\n0 0 -6 7\n0 0 0 8\n"),
    "bare.csv": (read_cities, "1.5,20\n-3,4\n5,6\n7,8\n"),
    "targets.csv": (read_two_targets, "file,best_known,sense\na,75,min\nb,-2.5,max\n"),
    "list.txt": (read_solution, "1 -1 1\n1 -1\n"),
}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
every_format = pytest.mark.parametrize("name", SAMPLES)


def outcome(saved, name, content):
    """Return what was read, or None after a proper refusal."""
    path = saved(content, name)
    try:
        result = SAMPLES[name][0](path)
    except InputError as error:
        assert re.match(rf"{re.escape(str(path))}, line \d+: ", str(error))
        assert str(error).isprintable()
        return None
    fields = dataclasses.astuple(result) if dataclasses.is_dataclass(result) else result
    return [np.asarray(field).tolist() for field in fields]


@every_format
def test_ways_of_saving_change_nothing(saved, name):
    clean = SAMPLES[name][1]
    expected = outcome(saved, name, clean)
    assert expected
    for content in (
        "\ufeff" + clean.replace("\n", "\r\n"),
        clean.replace("\n", "\r").rstrip(),
        "\n" + clean.replace("\n", " \n\n  "),
        "Exported on Monday\n" + clean.upper(),
        clean.replace(" ", "\t"),
        clean.replace(" ", "\u00a0"),
    ):
        assert outcome(saved, name, content) == expected, content


@pytest.mark.parametrize("name", WITH_SIZES)
def test_every_truncation_is_refused(saved, name):
    clean = SAMPLES[name][1].rstrip()
    for end in range(len(clean)):
        # A sound list of two edges, and a matrix with a blank on its diagonal.
        if clean[:end].strip() == "12 3\n1 2" or clean[:end].endswith("C,7,9,"):
            continue
        assert outcome(saved, name, clean[:end]) is None, clean[:end]


@pytest.mark.parametrize("name", WITH_SIZES)
def test_a_lost_or_repeated_line_never_gives_another_instance(saved, name):
    lines = SAMPLES[name][1].splitlines(keepends=True)
    expected = outcome(saved, name, "".join(lines))
    for index in range(len(lines)):
        for damaged in (lines[:index] + lines[index + 1 :], lines[: index + 1] + lines[index:]):
            assert outcome(saved, name, "".join(damaged)) in (None, expected), damaged


@every_format
def test_a_garbled_number_never_gives_another_instance(saved, name):
    clean = SAMPLES[name][1]
    expected = outcome(saved, name, clean)
    for digit in re.finditer(r"\d", clean):
        for junk in ("O", "??", "\ufffd", "1_0", "--", "-inf", "#REF!", "\x1b"):
            damaged = clean[: digit.start()] + junk + clean[digit.end() :]
            assert outcome(saved, name, damaged) in (None, expected), damaged


@every_format
@pytest.mark.parametrize("rounds", [100, pytest.param(500, marks=pytest.mark.slow)])
def test_random_damage_is_read_or_refused_with_its_line(saved, name, rounds):
    rng = random.Random(name)
    scraps = [bytes([byte]) for byte in b'\n\r\t ,;|"#%-.e019:cp\x00\x0c\x1c\xff']
    scraps += [b"", b"1e400", b"9" * 30, b"EOF", "\u0663\u2028".encode()]
    refused = 0
    for _ in range(rounds):
        content = SAMPLES[name][1].encode()
        for _ in range(rng.randint(1, 4)):
            start = rng.randrange(len(content) + 1)
            end = start + rng.choice([0, 1, 1, 5, 50])
            content = content[:start] + rng.choice(scraps) + content[end:]
        refused += outcome(saved, name, content) is None
    assert refused > rounds / 4


@every_format
def test_unreadable_files(saved, tmp_path, name):
    read, clean = SAMPLES[name]
    for path, message in [
        (tmp_path / "absent", "absent: No such file"),
        (tmp_path, "readable file"),
        (saved(" \n", "blank"), "empty"),
        (saved(clean.encode("utf-16"), name), "not UTF-8"),
    ]:
        with pytest.raises(InputError, match=message):
            read(path)
