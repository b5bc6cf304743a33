"""Files that resemble another format, and must not be taken for it in silence."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from solvers import InputError, Tsp
from solvers.readers.coordinates import read_cities
from solvers.readers.kinds import marked_kind
from solvers.readers.quadratic import read_gset, read_qubo

pytestmark = pytest.mark.filterwarnings("error")

DEGREES = [[52.521, 13.405], [48.137, 11.575], [50.111, 8.682], [53.551, 9.993]]
ROADS = [[0, 4.5, 9, 7], [5, 0, 3, 8], [6, 2, 0, 1], [7, 8, 1.5, 0]]
NAMES = list("ABCD")


def places(header, row):
    return header + "\n" + "".join(row.format(*p, i, i + 1) + "\n" for i, p in enumerate(DEGREES))


def legs(header, row):
    pairs = [(i, j) for i in range(4) for j in range(4) if i != j]
    rows = [row.format(NAMES[i], NAMES[j], ROADS[i][j], i + 1, j + 1) for i, j in pairs]
    return "\n".join([header, *rows, ""])


def entries(terms):
    return np.c_[terms.rows, terms.columns, terms.values].tolist()


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("X,Y,Latitude,Longitude", "{1},{0},{0},{1}"),
        ("X (longitude),Y (latitude)", "{1},{0}"),
        ("x (deg),y (deg)", "{1},{0}"),
        ("long_name,lat,lon", "Stop {2},{0},{1}"),
        ("lat,lon,start,end,demand", "{0},{1},{2}:00,{3}:00,5"),
    ],
)
def test_degrees_stay_on_the_globe(saved, header, row):
    cities = read_cities(saved(places(header, row)))
    assert (cities.metric, cities.coordinates.tolist()) == ("GLOBE", DEGREES)


def test_projected_coordinates_beside_degrees_are_flat(saved):
    cities = read_cities(saved(places("x,y,lat,lon", "{2}000,{3}000,{0},{1}")))
    assert (cities.metric, cities.coordinates[1].tolist()) == ("EXACT", [1000, 2000])


def test_both_answers_to_degrees_under_x_and_y_work(saved):
    path = saved(places("X,Y", "{1},{0}"))
    with pytest.raises(InputError, match=r"latitude = 'Y' and longitude = 'X'.* x = 'X' and y"):
        read_cities(path)
    assert read_cities(path, x="X", y="Y").metric == "EXACT"
    cities = read_cities(path, latitude="Y", longitude="X")
    assert (cities.metric, cities.coordinates.tolist()) == ("GLOBE", DEGREES)
    with pytest.raises(InputError, match="add the header lat,lon"):
        read_cities(saved(places("", "{0},{1}")))


def test_data_frames_are_read_by_their_labels():
    shuffled = pd.DataFrame(ROADS, NAMES, NAMES)[list("CADB")]
    assert Tsp(matrix=shuffled).cities.matrix.tolist() == ROADS


@pytest.mark.parametrize("make", [pd.DataFrame, pa.table])
@pytest.mark.parametrize("headings", [("lon", "lat"), ("x (deg)", "y (deg)")])
def test_a_data_frame_of_degrees_is_on_the_globe(make, headings):
    """The pole and two places on the equator, each a quarter of the way round from the others."""
    columns = dict(zip(headings, ([0, 135, -135], [90, 0, 0]), strict=True))
    assert Tsp(make(columns)).evaluate([0, 1, 2]) == pytest.approx(1.5 * np.pi * 6371.0088)
    with pytest.raises(InputError, match=r"Tsp.on_globe\(table\['(lat|y)"):
        Tsp(make(columns | {"name": list("abc")}))


def test_a_header_of_degrees_tells_the_kind(saved):
    assert marked_kind(saved(places("stop_id,stop_lat,stop_lon", "{3},{0},{1}"))) == "tsp"


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        ("lat,NS,lon,EW\n10,N,20,E\n12,S,30,W\n14,N,40,E\n", {}, "part of that angle"),
        ("lat,min,lon,min\n10,30,20,15\n12,1,30,5\n14,6,40,7\n", {}, "part of that angle"),
        (",A,B,Total\nA,0,4,4\nB,4,0,4\nTotal,4,4,8\n", {}, "'Total' looks like no city"),
        (f'{{"durations": {ROADS}}}', {}, "not read from JSON"),
        (legs("from,to,distance,duration", "{0},{1},{2} km,7"), {}, "may be the distance"),
        (legs("from,to,rank,length", "{0},{1},1,{2}"), {}, "distance = 'length'"),
        (legs("from,to,way (km)", "{0},{1},{2}"), {"distance": "way (mi)"}, "no column is called"),
    ],
)
def test_refusals(saved, content, keys, message):
    with pytest.raises(InputError, match=message):
        read_cities(saved(content), **keys)


@pytest.mark.parametrize(
    ("index", "columns", "options", "names"),
    [
        (None, NAMES, {}, NAMES),
        (NAMES, None, {}, NAMES),
        (list("1234"), ["V1", "V2", "V3", "V4"], {}, ["V1", "V2", "V3", "V4"]),
        (None, list("1234"), {"index": False}, list("1234")),
        (list("1234"), None, {"header": False}, list("1234")),
    ],
)
def test_matrices_with_numbers_for_labels(saved, index, columns, options, names):
    cities = read_cities(saved(pd.DataFrame(ROADS, index, columns).to_csv(**options)))
    assert (cities.names, cities.matrix.tolist()) == (names, ROADS)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("0,4,0,7\n4,0,3,0\n0,3,0,1\n7,0,1,0\n", "inf for a missing road"),
        ("x,y\n31.416,2.718\n57.721,16.180\n44.444,69.315\n", "they are read as flat"),
        ("0,1,2,3\n1,0,4,5\n2,4,0,3\n3,5,3,0\n", "empty the corner"),
        (pd.DataFrame(ROADS, columns=[17, 5, 90, 31]).to_csv(index=False), "taken for labels"),
        (legs("Nach,Von,km", "{1},{0},{2}"), "from 'Nach' to 'Von'"),
    ],
)
def test_doubtful_readings_get_a_warning(saved, content, message):
    with pytest.warns(UserWarning, match=message):
        read_cities(saved(content))


@pytest.mark.parametrize(
    "matrix",
    [
        [[0, 0, 9, 7], [0, 0, 9, 7], [9, 9, 0, 1], [7, 7, 1, 0]],  # two stops at one address
        [[0, 4, 9, 7], [0, 0, 3, 8], [0, 2, 0, 1], [0, 8, 2, 0]],  # no return to the depot
    ],
)
def test_true_zeros_get_no_warning(saved, matrix):
    path = saved(pd.DataFrame(matrix).to_csv(index=False, header=False))
    assert read_cities(path).matrix.tolist() == matrix


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("tail,head,km", "{0},{1},{2}"),
        ("destination_address,origin_address,km", "{1},{0},{2}"),
        ("InputID,TargetID,Distance", "{3},{4},{2}"),
        ("from,to,km", "{3}.0,{4},{2}"),
    ],
)
def test_legs_keep_their_direction(saved, header, row):
    assert read_cities(saved(legs(header, row))).matrix.tolist() == ROADS


@pytest.mark.parametrize(
    "comment", ["energy offset = 3.5", "constant term: 3.5", "vartype=BINARY offset=3.5"]
)
def test_offsets(saved, comment):
    assert read_qubo(saved(f"# {comment}\n0 0 1\n0 1 2\n")).offset == 3.5


def test_another_offset_gets_a_warning(saved):
    with pytest.warns(UserWarning, match="line 1 is a comment"):
        assert read_qubo(saved("# index offset = 1\n1 1 1\n1 2 2\n")).offset == 0


def test_a_coo_file_without_a_vartype_is_a_list_from_0(saved):
    terms = read_qubo(saved("1 1 -1\n1 2 2\n2 2 -1\n", "model.coo"))
    assert entries(terms) == [[1, 1, -1], [1, 2, 2], [2, 2, -1]]


@pytest.mark.parametrize(
    "content",
    [
        "%%MatrixMarket matrix coordinate pattern general\n3 3 3\n1 2\n2 3\n3 1\n",
        "%%MatrixMarket matrix coordinate real general\n3 3 3\n1 2 1\n2 3 1\n3 1 1\n",
        "0 1 {}\n1 2 {'weight': 1, 'colour': 'red'}\n2 0 {'id': 7, 'weight': 1.0}\n",
    ],
)
def test_each_edge_once_either_way_round(saved, content):
    assert entries(read_gset(saved(content))) == [[0, 1, 1], [1, 2, 1], [2, 0, 1]]


def test_a_row_with_an_empty_cell_is_no_header_of_sizes(saved):
    with pytest.raises(InputError, match="line 2: expected 'i j value'"):
        read_qubo(saved("i,j,value\n3,2,\n1,2,5\n2,3,1\n"))


def test_quoted_decimal_commas_in_a_list_of_entries(saved):
    assert entries(read_qubo(saved('i,j,value\n0,1,"2,5"\n1,2,4\n'))) == [[0, 1, 2.5], [1, 2, 4]]


def test_three_words_above_an_edge_list_get_a_warning(saved):
    with pytest.warns(UserWarning, match="taken for a title"):
        read_gset(saved("a b time\n1 2 5\n2 3 6\n3 4 7\n1 4 8\n"))


@pytest.mark.parametrize(("top", "count"), [("i j\n4 3", 4), ("p edge 4 3", 3)])
def test_both_remedies_for_an_unclear_first_line_work(saved, top, count):
    with pytest.raises(InputError, match=r"put 'i j' above it.*'p edge 4 3'"):
        read_gset(saved("4 3\n1 2\n2 3\n2 4\n"))
    assert len(read_gset(saved(f"{top}\n1 2\n2 3\n2 4\n")).rows) == count
