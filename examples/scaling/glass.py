"""Spin glasses on a cubic lattice whose ground energy is known, as sums of frustrated loops."""

import itertools
from pathlib import Path

import numpy as np
from scipy import sparse

import solvers

LOOPS_PER_SPIN, SHORTEST_LOOP = 0.6, 6


def _loop(side: int, rng: np.random.Generator) -> list[int]:
    """Walk at random until the path meets itself, and return the closed part."""
    place, path = rng.integers(side, size=3), []
    while (site := int(place @ [side * side, side, 1])) not in path:
        path.append(site)
        axis = rng.integers(3)
        place[axis] = (place[axis] + rng.choice([-1, 1])) % side
    return path[path.index(site) :]


def _bonds(side: int, seed: int) -> tuple[sparse.dok_array, int]:
    """Every loop has one wrong bond, so it must break one. A hidden state breaks no more."""
    rng, count = np.random.default_rng([side, seed]), side**3
    hidden = rng.choice([-1, 1], count)
    couplings, ground = sparse.dok_array((count, count)), 0
    for _ in range(round(LOOPS_PER_SPIN * count)):
        while len(loop := _loop(side, rng)) < SHORTEST_LOOP:
            pass
        wrong = rng.integers(len(loop))
        for bond, (i, j) in enumerate(zip(loop, np.roll(loop, 1), strict=True)):
            couplings[min(i, j), max(i, j)] += hidden[i] * hidden[j] * (1 if bond == wrong else -1)
        ground += 2 - len(loop)
    return couplings, ground


def planted(side: int, seed: int) -> solvers.Ising:
    couplings, ground = _bonds(side, seed)
    return solvers.Ising(h=np.zeros(side**3), J=couplings.tocsr()).having(target=ground)


def write_files(folder: Path, sides=(4, 6, 8, 10), each=8) -> None:
    """Instance files and a table of their ground energies, as a paper would publish them."""
    folder.mkdir(exist_ok=True)
    targets = ["file,best_known"]
    for side, seed in itertools.product(sides, range(1, each + 1)):
        couplings, ground = _bonds(side, seed)
        lines = [f"{i + 1} {j + 1} {value:g}" for (i, j), value in couplings.items()]
        name = f"glass{side}-{seed}.ising"
        (folder / name).write_text("\n".join([f"{side**3} {len(lines)}", *lines, ""]))
        targets.append(f"{name},{ground}")
    (folder / "ground.csv").write_text("\n".join([*targets, ""]))


if __name__ == "__main__":
    write_files(Path(__file__).parent / "glasses")
