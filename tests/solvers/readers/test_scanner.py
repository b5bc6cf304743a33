import random

import numpy as np

from solvers.readers.scanner import scan
from solvers.readers.text import NUMBER


def test_numbers_round_as_in_python():
    rng = np.random.default_rng(1)
    values = (rng.normal(size=20_000) * 10.0 ** rng.integers(-40, 40, 20_000)).tolist()
    words = [form.format(value) for value in values for form in ("{!r}", "{:.18e}", "{:.7G}")]
    words += ["9007199254740993", "9999999999999999999", "-0", "+.5", "5.", "0.000123", "1e22"]
    assert scan(" ".join(words))[0].tolist() == list(map(float, words))


def test_only_whole_words_are_numbers():
    rng = random.Random(1)
    for _ in range(5000):
        word = "".join(rng.choices("0123.eE+-x,\x0c", k=rng.randint(1, 5)))
        if found := scan(word):
            assert NUMBER.fullmatch(word)
            assert found[0].tolist() == [float(word)]


def test_cells_and_lines():
    assert np.array_equal(scan(",1, -inf,,2", ",")[0], [np.nan, 1, -np.inf, np.nan, 2], True)
    assert scan("1 200,3", ",") is None
    assert [scan(content)[1] for content in ("1 2\n\n3\t4\n", "1 2\n3\n4 5")] == [2, 0]
