"""What the client, the driver and every worker must have in common."""

from functools import cache
from importlib import metadata

from solvers.restarts import ALGORITHM_VERSION


@cache
def release() -> str:
    return f"{metadata.version('anneal-sweep')} (algorithm {ALGORITHM_VERSION})"
