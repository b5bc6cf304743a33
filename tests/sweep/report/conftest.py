import pytest

import sweep
from tests.sweep.report.browsing import chromium, visitor


@pytest.fixture(scope="session")
def hostile_names():
    return [
        "<script>window.broken=1</script><img src=x onerror=alert(1)>",
        "=1+1 '\"&amp; %{x} $a$",
    ]


@pytest.fixture(scope="session")
def results(tmp_path_factory, hostile_names):
    spec = {
        "restarts": 8,
        "problem": [
            {"kind": "tsp", "cities": 30, "name": hostile_names[0]},
            {"kind": "queens", "size": 12, "name": hostile_names[1]},
        ],
        "settings": {
            "steps": [2_000, 20_000],
            "t0": ["auto", "johnson"],
            "schedule": [{"kind": "geometric", "alpha": [0.9, 0.99]}],
        },
    }
    return sweep.run(spec, tmp_path_factory.mktemp("root") / "demo", workers=0, progress=False)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    with visitor(browser) as open_page:
        yield open_page
