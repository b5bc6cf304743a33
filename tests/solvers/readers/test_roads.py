"""Tours from latitudes and longitudes, matrices and lists of legs."""

import numpy as np
import pandas as pd
import pytest

from solvers.errors import InputError
from solvers.readers.coordinates import read_cities

INF = np.inf
TRIANGLE = [[0, 3, 4.5], [3, 0, 5], [4.5, 5, 0]]


@pytest.mark.parametrize(
    "header",
    [
        "lat,lon",
        "Latitude (°),Longitude (°)",
        "stop_lat,stop_lng",
        "decimalLatitude,decimalLongitude",
        "GPS Lat.,GPS Long.",
        "LAT_WGS84,LON_WGS84",
        "Breitengrad,Längengrad",
    ],
)
def test_degrees_under_usual_headers(saved, header):
    latitude, longitude = header.split(",")
    rows = f"{longitude},name,{latitude}\n179.5,Suva,-18\n-172,Apia,-14\n174,Auckland,-37\n"
    cities = read_cities(saved(rows))
    assert (cities.metric, cities.names) == ("GLOBE", ["Suva", "Apia", "Auckland"])
    assert cities.coordinates.tolist() == [[-18, 179.5], [-14, -172], [-37, 174]]


def test_a_comma_in_degrees_is_a_decimal_mark(saved):
    assert read_cities(saved("lat;lon\n60,447;10,521\n")).coordinates.tolist() == [[60.447, 10.521]]


def test_keys_name_the_columns(saved):
    path = saved("Ort,Nr,Ost,Nord,x,y\nA,7,1,2,0,0\nB,9,3,4,0,1\n")
    globe = read_cities(path, latitude="nord", longitude="Ost", label="Nr")
    assert (globe.metric, globe.names) == ("GLOBE", ["7", "9"])
    assert globe.coordinates.tolist() == [[2, 1], [4, 3]]
    assert read_cities(path, x="Ost", y="Nord").coordinates.tolist() == [[1, 2], [3, 4]]
    with pytest.raises(InputError, match=r"y is 'Süd', but .* 'Ort', 'Nr'"):
        read_cities(path, x="Ost", y="Süd")
    with pytest.raises(InputError, match="directed does not apply"):
        read_cities(path, directed=True)


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("id,x,y\n1,0,0\n2,0,1\n3,1,0\n", None),
        ("id,x,y\n17,0,0\n5,0,1\n9,1,0\n", ["17", "5", "9"]),
        ("zone,x,y\nA,0,0\nA,0,1\nB,1,0\n", None),
        ("id,name,x,y\ns1,Mill,0,0\ns2,Dam,0,1\ns3,Inn,1,0\n", ["Mill", "Dam", "Inn"]),
        ("id,name,x,y\ns1,Mill,0,0\ns2,Mill,0,1\ns3,Inn,1,0\n", ["s1", "s2", "s3"]),
        ("name,x,y\nMill,0,0\nMill,0,1\nMill (2),1,0\n", ["Mill", "Mill (3)", "Mill (2)"]),
    ],
)
def test_names_tell_the_cities_apart(saved, content, names):
    assert read_cities(saved(content)).names == names


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("0 3 4.5\n3 0 5\n4.5 5 0\n", None),
        ("3\n9999 3 4.5\n3 9999 5\n4.5 5 9999\n", None),
        ("0,1,2\n0,3,4.5\n3,0,5\n4.5,5,0\n", None),
        ("-,3,4.5\n3,-,5\n4.5,5,-\n", None),
        ("km;X;Y;Z\nX;0;3;4,5\nY;3;0;5\nZ;4,5;5;0\n", ["X", "Y", "Z"]),
        (",C,A,B\nA,4.5,0,3\nB,5,3,0\nC,0,4.5,5\n", ["A", "B", "C"]),
        (",a,b,c\nA,0,3,4.5\nB,3,0,5\nC,4.5,5,0\n", ["A", "B", "C"]),
        ("A,B,C\n0,3,4.5\n3,0,5\n4.5,5,0\n", ["A", "B", "C"]),
        ("A,0,3,4.5\nB,3,0,5\nC,4.5,5,0\n", ["A", "B", "C"]),
        ('"C" "A" "B"\n"A" 4.5 0 3\n"B" 5 3 0\n"C" 0 4.5 5\n', ["A", "B", "C"]),
        (",A,B,C\nA,,3,4.5\nB,,,5\nC,,,\n", ["A", "B", "C"]),
        ("A,0\nB,3,0\nC,4.5,5,0\n", ["A", "B", "C"]),
        ("\tStop 1\tStop 2\tStop 3\nStop 1\t0\t3\t4.5\nStop 2\t3\t0\t5\nStop 3\t4.5\t5\t0\n",
         ["Stop 1", "Stop 2", "Stop 3"]),
        (",10,30,20\n10,0,3,4.5\n30,3,0,5\n20,4.5,5,0\n", ["10", "30", "20"]),
        ("from,to,km\nA,B,3\nC,A,4.5\nB,C,5\n", ["A", "B", "C"]),
        ("A,B,3\nC,A,4.5\nB,C,5\n", ["A", "B", "C"]),
        ("von;nach;km\nA;B;3\nC;A;4,5\nB;C;5\nA;A;0\n", ["A", "B", "C"]),
        ("leg_id,from_id,to_id,km\n1,10,9,5\n2,8,10,4.5\n3,9,8,3\n", ["8", "9", "10"]),
        ("from\tto\tkm\nStop 1\tStop 2\t3\nStop 3\tStop 1\t4.5\nStop 2\tStop 3\t5\n",
         ["Stop 1", "Stop 2", "Stop 3"]),
    ],
)  # fmt: skip
def test_one_triangle_as_people_save_it(saved, content, names):
    cities = read_cities(saved(content))
    assert (cities.matrix.tolist(), cities.names) == (TRIANGLE, names)


def test_a_leg_without_a_way_back(saved):
    path = saved("from,to,km\nA,B,1\nB,A,2\nB,C,3\nC,A,4\n")
    with pytest.raises(InputError, match=r"line 4: the leg from 'B' to 'C' .* directed = true"):
        read_cities(path)
    one_way, two_way = (read_cities(path, directed=flag).matrix.tolist() for flag in (True, False))
    assert one_way == [[0, 1, INF], [2, 0, 3], [4, INF, 0]]
    assert two_way == [[0, 1, 4], [2, 0, 3], [4, 3, 0]]


def test_an_empty_cell_is_a_missing_road_with_a_notice(saved):
    with pytest.warns(UserWarning, match="1 cell.* line 3"):
        cities = read_cities(saved(",A,B,C\nA,0,1,inf\nB,,0,3\nC,4,5,0\n"))
    assert cities.matrix.tolist() == [[0, 1, INF], [INF, 0, 3], [4, 5, 0]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (",A,B,C\nA,0,1,2\nB,1,0,3\n", "line 1: this matrix has 2 rows"),
        (",A,B,C\nA,0,1,2\nB,1,0,3\nD,2,3,0\n", "line 4: the row 'D' has no column"),
        (",A,B,C\nA,0,1,2\nB,1,0\nC,2,3,0\n", "line 3: expected 3 numbers"),
        (",A,B,C\nA,0,1,2\nB,1,0,3,5\nC,2,3,0\n", "line 3: expected 3 numbers"),
        (",A,B,C\nA,0,1,2\nB,0,0,3\nC,0,0,0\n", "one triangle .* is all zeros"),
        (",3,7,9\n3,,5,2\n7,5,,4\n9,2,4,\n", "line 1: this row may hold labels or distances"),
        ("1,5,8,2\n2,6,1,2\n3,9,4,7\n4,2,2,1\n", "cannot tell x and y"),
        ("from,to,km\nA,B,1\nA,B,2\n", "line 2: .* listed again"),
        ("from,to,km\nA,B,1\nA,C,-1\n", "line 3: a distance is negative"),
        (",a,b,c\na,-1,2,3\nb,0,4,-2\nc,0,0,1\n", "line 2: a distance is negative"),
        ("from,to\nA,B\nB,C\n", "no column gives their distances"),
        ("A,B,1,2\nB,C,3,4\nA,C,5,6\nA,D,1,1\n", "list of legs with several columns"),
    ],
)
def test_doubtful_tables_are_refused(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_cities(saved(content))


def random_roads(rng, size):
    matrix = rng.uniform(1, 10.0 ** rng.integers(1, 7), (size, size))
    matrix = matrix if rng.random() < 0.5 else matrix + matrix.T
    if rng.random() < 0.5:
        matrix[1, 2] = matrix[2, 1] = INF
    np.fill_diagonal(matrix, 0)
    return matrix


def test_random_matrices_and_legs_read_back_exactly(saved):
    rng = np.random.default_rng(1)
    for _ in range(40):
        matrix = random_roads(rng, rng.integers(4, 9))
        names = [f"{rng.choice(['St. ', 'a,b ', 'Ö', ''])}p{i}" for i in range(len(matrix))]
        frame = pd.DataFrame(matrix, names, names)
        separator = str(rng.choice([",", ";", "\t"]))
        style = {"sep": separator, "decimal": "," if separator == ";" else "."}
        top, side = rng.integers(0, 2, 2).astype(bool).tolist()
        legs = frame.stack().rename_axis(["origin", "destination"]).rename("metres")
        for content, is_named in [
            (frame.to_csv(header=top, index=side, **style), top or side),
            (legs[legs < INF].to_csv(**style), True),
        ]:
            cities = read_cities(saved(content))
            assert cities.matrix.tolist() == matrix.tolist(), content
            assert cities.names == (names if is_named else None)


@pytest.mark.parametrize(("separator", "decimal"), [(",", "."), (";", ","), (" ", ".")])
def test_a_large_matrix_reads_like_a_small_one(saved, separator, decimal):
    matrix = random_roads(np.random.default_rng(2), 360)
    matrix[7, 9] = INF
    names = [f"Town {i}" for i in range(len(matrix))]
    content = pd.DataFrame(matrix, names, names).to_csv(sep=separator, decimal=decimal)
    cities = read_cities(saved(content))
    assert np.array_equal(cities.matrix, matrix)
    assert cities.names == names
    with pytest.raises(InputError, match=r"line 9: .*'1O'"):
        read_cities(
            saved(content.replace("inf", "1O").replace("1O", "inf", content.count("inf") - 1))
        )
