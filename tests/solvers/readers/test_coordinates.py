import numpy as np
import pytest

from solvers.errors import InputError
from solvers.readers.coordinates import read_cities

POINTS = [[1.5, 2], [-3, 1200.25], [7, 8]]


@pytest.mark.parametrize(
    "content",
    [
        "1.5,2\n-3,1200.25\n7,8",
        "x,y,\n1.5,2,\n,,\n-3,1200.25,\n7,8,\n",
        "Y (m), X (m)\n2, 1.5\n1200.25, -3\n8, 7\n",
        "Depots 2024\nsep=;\n\nx;y\n1,5;2\n−3;1.200,25\n7;8\n",
        "1,5 2\n-3 1200,25\n7 8\n",
        "1,5;2\n-3;1 200,25\n7;8\n",
        'x,y\n"1,5",2\n-3,"1200,25"\n7,8\n',
        'x,y\n1.5,2\n-3,"1,200.25"\n7,8\n',
        "3\n1   1.5  2\n2\t-3 1200.25\n3 7 8\nEOF\n",
        "1.5\t\t2\n-3\t1200.25\n7\t\t8\n",
        "1.5|2|0\n-3|1200.25|1\n7|8|2\n",
        "# y x\n2 1.5\n# a remark\n1200.25 -3\n8 7\n",
        ",x,y,demand\n0,1.5,2,9\n1,-3,1200.25,9\n2,7,8,9\n",
        'Route 66 7,1.5,2\n"Köln, Dom",-3,1200.25\n"two\nlines",7,8\n',
        "name\tx\ty\tload\nA\t1.5\t2\t5\n\t-3\t1200.25\t5\nC\t7\t8\t5\n",
        "id,x,y,z,note\n#1,1.5,2,0,depot\n#2,-3,1200.25,0\n#3,7,8,0\n",
        "Größe,x,y\nS,1.5,2\nM,-3,1200.25\nL,7,8\n".encode("cp1252"),
    ],
)
def test_tables_as_people_save_them(saved, content):
    cities = read_cities(saved(content))
    assert (cities.metric, cities.matrix) == ("EXACT", None)
    assert cities.coordinates.tolist() == POINTS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x;y\n5;1,234\n6;7\n", "line 2: '1,234' may have a decimal mark"),
        ("x;y\n5;987\n6;1.234\n", "line 3: '1.234' may have a decimal mark"),
        ("x;y\n1,5;2\n2.5;3\n", "line 3: '2.5' is written unlike"),
        ("x,y\n1,2\n1,5,2,5\n", "line 3: expected 2 cells, but found 4"),
        ("id,x,y,load\n1,2,3,4\n2,3,4\n3,4,5,6\n", "line 3: expected 4 cells"),
        ("5,2,9\n1,7,3\n8,4,4\n", "line 1: cannot tell x and y"),
        ("id,x,load\n1,5,3\n2,6,4\n", "line 1: cannot tell what the columns"),
        ("x,y,X\n1,2,3\n", "line 1: the columns 'x' and 'X'"),
        ("x,y,z\n1,2,3\n4,5,6\n", "line 1: only two dimensions"),
        (
            "Stadt,Ost,Nord\nA,8.6,50.1\nB,11.5,48.1\n",
            "line 1: .*'Stadt', 'Ost' and 'Nord'.*keys x",
        ),
        ("#φ,λ\n50.1,8.6\n48.1,11.5\n", "line 1: cannot tell what the columns"),
        ("lat (rad),lon (rad)\n0.8,0.1\n0.9,0.2\n", "line 1: cannot tell what the columns"),
        ("lat,lon\n50,8\n151,-33\n", "line 3: 151 is no latitude"),
        ("pickup_lat,pickup_lon,drop_lat,drop_lon\n1,2,3,4\n", "key `latitude`"),
        ("x,y\n1,2\n#DIV/0!,#DIV/0!\n5,6\n", "line 3: .*'#DIV/0!'"),
        ("NaN,NaN\n1,2\n5,6\n", "line 1: .*'NaN'"),
        ("A,,4\nB,1,2\nC,5,6\n", "line 1: .*an empty cell"),
        ("id,x,y\n1,1,2\n#2,3,4\n3,5,6\n", "line 3: this may be a city or a comment"),
        ("name,x,y\nA,1,2\nB,3,4\nTotal,4,6\n", "line 4: 'Total'"),
        ('x,y,name\n1,2,A\n3,4,"B\n5,6,C\n', "line 3: a quote is not closed"),
        ("x,y\n", "no cities"),
    ],
)
def test_doubtful_tables_are_refused(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_cities(saved(content))


def test_random_tables_read_back_exactly(saved):
    rng = np.random.default_rng(1)
    for _ in range(200):
        points = rng.normal(0, 10.0 ** rng.integers(-3, 7), (rng.integers(3, 9), 2))
        separator = rng.choice([",", ", ", ";", "\t", " ", "|"])
        decimal = "." if "," in separator else rng.choice([".", ","])
        ids, names, header = rng.integers(0, 2, 3).tolist()
        rows = [["id"] * ids + ["name"] * names + ["x", "y"]] * header
        for index, point in enumerate(points.tolist()):
            labels = [str(index + 1)] * ids + [f"city{index}"] * names
            rows.append(labels + [repr(value).replace(".", decimal) for value in point])
        content = "\n".join(separator.join(row) for row in rows)
        assert read_cities(saved(content)).coordinates.tolist() == points.tolist(), content
