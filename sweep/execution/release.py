"""What the client, the driver and every worker must have in common."""

from functools import cache
from importlib import metadata
from pathlib import Path

import solvers
from solvers.engine.fingerprint import digest


@cache
def release() -> str:
    sources = sorted(Path(solvers.__file__).parent.rglob("*.py"))
    code = digest(*(file.read_bytes() for file in sources))[:8]
    return f"{metadata.version('anneal-sweep')} (annealer {code})"
