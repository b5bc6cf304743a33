import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def instances():
    """The folder of public benchmark instances."""
    folder = os.environ.get("ANNEAL_SWEEP_INSTANCES")
    if not folder:
        pytest.skip("set ANNEAL_SWEEP_INSTANCES to a folder of public instances")
    return Path(folder)
