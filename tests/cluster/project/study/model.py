"""Split weights into two equal heaps. A node with a file `slow` on its disk takes its time."""

import os
import time
from pathlib import Path

from moves import flipped


class Partition:
    def __init__(self, weights):
        self.weights = weights

    def start(self, rng):
        if Path("/srv/slow").exists():
            Path("/srv/pid").write_text(str(os.getppid()))  # users' code runs in a worker's child
            time.sleep(0.2)
        return [rng.choice((-1, 1)) for _ in self.weights]

    def cost(self, sides):
        return abs(sum(side * weight for side, weight in zip(sides, self.weights, strict=True)))

    def neighbour(self, sides, rng):
        return flipped(sides, rng.randrange(len(sides)))


def make():
    return Partition([int(w) for w in Path(__file__).with_name("weights.txt").read_text().split()])
