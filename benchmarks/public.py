"""Finds the public instances and their best known results."""

import csv
import os
import sys
from pathlib import Path


def folder() -> Path:
    if not os.environ.get("ANNEAL_SWEEP_INSTANCES"):
        sys.exit("Set ANNEAL_SWEEP_INSTANCES to a folder of public instances with best_known.csv")
    return Path(os.environ["ANNEAL_SWEEP_INSTANCES"])


def listed(name: str) -> tuple[Path, float, str]:
    """The file, best known result and sense of the instance with this stem."""
    with (folder() / "best_known.csv").open(newline="") as table:
        row = next(row for row in csv.DictReader(table) if Path(row["file"]).stem == name)
    return folder() / row["file"], float(row["best_known"]), row["sense"]
