import os
import shutil
from pathlib import Path

import pytest

from tests.cluster.stack import Stack


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent):
            item.add_marker(pytest.mark.cluster)


@pytest.fixture(scope="session")
def needs():
    def skip_without(*programs):
        if missing := [program for program in programs if not shutil.which(program)]:
            pytest.skip(f"needs {', '.join(missing)}; .ci/cluster installs what this suite needs")

    return skip_without


@pytest.fixture(scope="session")
def hosts(needs, tmp_path_factory):
    if os.geteuid() != 0:
        pytest.skip("making network namespaces needs root")
    needs("ip", "unshare", "nsenter", "weed", "docker-compose")
    stack = Stack(tmp_path_factory.mktemp("cluster"))
    yield stack
    stack.network.close()


@pytest.fixture
def stack(hosts):
    """A running head, two workers and a store."""
    hosts.slow_down(False)
    hosts.start_cluster()
    return hosts
