import json

import pytest

from tests.solvers.golden.cases import ENGINES, file_of, rows_of


@pytest.mark.parametrize("engine", ENGINES)
def test_an_algorithm_version_always_gives_the_same_rows(engine):
    """If this fails, a change has altered results: `cases.py` says what to do."""
    stored = json.loads(file_of(engine).read_text())
    # Another maths library may round a last digit differently.
    assert rows_of(engine) == {key: pytest.approx(row, rel=1e-7) for key, row in stored.items()}
