import pytest

from solvers.errors import InputError
from solvers.readers.targets import Target, read_targets


@pytest.mark.parametrize(
    "content",
    [
        "file,best_known,sense\nsets/a.tsp,7542.5,min\nb,-3,\nc,,max\n",
        "Records\n\nSense;File;Best known;\nMinimize;sets\\a.tsp;7.542,5;\n;b;-3;\n;c;n/a;\n",
        "file\tbest_known\tsense\n# a remark\n./sets/a.tsp\t7,542.5\tMIN\nb\t-3\n",
    ],
)
def test_matching(saved, tmp_path, content):
    targets = read_targets(saved(content))
    for instance in (tmp_path / "sets/a.tsp", tmp_path / "elsewhere/A.TSP", "a.tsp", "a"):
        assert targets.find(instance) == Target(7542.5, "min")
    assert targets.find(tmp_path / "b.qubo") == Target(-3, None)
    assert [targets.find(name) for name in ("c", "d", "a.csv")] == [None] * 3


def test_the_path_settles_an_ambiguous_name(saved, tmp_path):
    targets = read_targets(saved("file,best_known\none/a.tsp,1\ntwo/a.tsp,2\n"))
    assert targets.find(tmp_path / "two/a.tsp").value == targets.find("two/a.tsp").value == 2
    with pytest.raises(InputError, match="line 3: this row and line 2 both match"):
        targets.find("a")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name,value\na,1\n", "'file' and 'best_known'"),
        ("file,best_known\n", "no rows"),
        ("file,best_known\na,1\n./a,2\n", "line 3: this row and line 2"),
        ("file,best_known\na,7,542\n", "line 2: expected 2 cells"),
        ('file,best_known\na,"7,542"\n', "line 2: '7,542' may have"),
        ("file;best_known\na;7.542\n", "line 2: '7.542' may have"),
        ("file,best_known,sense\na,1,up\n", "line 2: the sense is 'up'"),
        ("file,best_known\na,inf\n", "line 2: expected a finite number"),
        ("file,best_known\n,1\n", "line 2: .*empty"),
        ("file,best_known\nKöln,1\n".encode("cp1252"), "line 2: .*not UTF-8"),
    ],
)
def test_refusals(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_targets(saved(content))
