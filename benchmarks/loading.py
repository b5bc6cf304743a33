"""The time from a large file to an instance, beside pandas' and scipy's readers of that file."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.io
from pyarrow import csv

import solvers
from benchmarks.tables import print_table


def write(path, columns, top="", separator=","):
    options = csv.WriteOptions(include_header=False, delimiter=separator, quoting_style="none")
    with path.open("wb") as file:
        file.write(top.encode())
        csv.write_csv(pa.table(columns, names=list(map(str, range(len(columns))))), file, options)


def matrices(path, size):
    points = np.random.default_rng(0).random((size, 2)) * 1000
    distances = np.hypot(*(points[:, None] - points).T)
    names = [f"Town {number}" for number in range(size)]
    for what, values in [("two decimals", distances.round(2)), ("17 digits", distances)]:
        write(path, [names, *values], "," + ",".join(names) + "\n")
        yield f"matrix of {size:,}, {what}", solvers.Tsp.read, lambda p: pd.read_csv(p, index_col=0)


def graphs(path, count):
    rng = np.random.default_rng(0)
    size = count // 5
    # Five edges from each vertex, none of them twice.
    tails = rng.permutation(count) // 5
    heads = (tails + 1 + np.arange(count) * 7919 % (size // 3)) % size + 1
    edges = [tails + 1, heads, rng.normal(size=count).round(4)]
    lines, read = f"{count:,} edges", solvers.MaxCut.read
    write(path, edges, "source,target,weight\n")
    yield f"{lines}, CSV", read, pd.read_csv
    write(path, edges, f"{size} {count}\n", " ")
    yield f"{lines}, Gset", read, lambda p: pd.read_csv(p, sep=" ", skiprows=1, header=None)
    banner = f"%%MatrixMarket matrix coordinate real symmetric\n{size} {size} {count}\n"
    write(path, [np.maximum(*edges[:2]), np.minimum(*edges[:2]), edges[2]], banner, " ")
    yield f"{lines}, Matrix Market", read, scipy.io.mmread
    write(path, [np.char.add("n", end.astype(str)) for end in edges[:2]] + edges[2:], "u,v,w\n")
    yield f"{lines}, CSV with names", read, pd.read_csv


def row(path, what, ours, theirs, repeats):
    least = [np.inf, np.inf]
    for _ in range(repeats):
        for place, read in enumerate((ours, theirs)):
            started = time.process_time()
            read(path)
            least[place] = min(least[place], time.process_time() - started)
    megabytes = path.stat().st_size / 1e6
    return (
        what,
        f"{megabytes:.0f} MB",
        *(f"{s:.2f} s" for s in least),
        f"{least[0] / least[1]:.1f}x",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--places", type=int, default=5000)
    parser.add_argument("--edges", type=int, default=5_000_000)
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "input.txt")
        sources = matrices(file, options.places), graphs(file, options.edges)
        rows = (row(file, *case, options.repeats) for cases in sources for case in cases)
        print_table(["File", "Size", "Ours", "Theirs", "Ratio"], rows)
