"""The driver's peak memory with few and with many large instances.

python -m benchmarks.instance_memory [--edges N] [--workers N]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.tables import print_table

_SWEEP = """
import resource, sys, sweep
problem = {"kind": "maxcut", "file": sys.argv[4:], "targets": sys.argv[3]}
spec = {"restarts": 1, "problem": problem, "settings": {"steps": 100, "t0": 1, "t_final": 0.1}}
status = sweep.run(spec, sys.argv[1], workers=int(sys.argv[2]), progress=False).status()
assert status.done == status.planned
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(peak / (2**20 if sys.platform == "darwin" else 2**10))
"""


def _write_graph(file: Path, edges: int) -> None:
    """Each node is joined to the next twenty."""
    nodes = edges // 20
    ends = np.repeat(np.arange(nodes), 20)
    others = (ends + np.tile(np.arange(1, 21), nodes)) % nodes
    table = np.column_stack([ends + 1, others + 1, np.ones_like(ends)])
    np.savetxt(file, table, "%d", header=f"{nodes} {len(table)}", comments="")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edges", type=int, default=300_000)
    parser.add_argument("--workers", type=int, default=1)
    options, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"g{number}.txt") for number in range(150)]
        _write_graph(files[0], options.edges)
        for file in files[1:]:
            file.hardlink_to(files[0])
        targets = Path(folder, "targets.csv")
        targets.write_text("file,best_known\n" + "".join(f"{f.name},1e9\n" for f in files))
        for count in (2, 15, 150):  # the first fills the cache of kernels
            arguments = [f"{folder}/out{count}", str(options.workers), targets, *files[:count]]
            started = time.perf_counter()
            peak = float(subprocess.check_output([sys.executable, "-c", _SWEEP, *arguments]))
            rows.append([str(count), f"{peak:.0f}", f"{time.perf_counter() - started:.0f}"])
    print_table(["Instances", "Driver's peak MB", "Seconds"], rows[1:])


if __name__ == "__main__":
    main()
