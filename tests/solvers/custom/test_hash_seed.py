import os
import pickle
import subprocess
import sys

SCRIPT = """
import pickle, sys
from solvers.problems.adapters import as_problem

class Guests:
    def __init__(self): self.names = {f"guest {i}" for i in range(50)}
    def start(self, rng): return list(self.names)
    def cost(self, order): return 0
    def neighbour(self, order, rng): pass

sys.stdout.buffer.write(pickle.dumps(as_problem(Guests())))
"""


def test_a_set_reaches_workers_alike_whatever_the_drivers_hash_seed():
    def order(seed):
        environment = os.environ | {"PYTHONHASHSEED": seed}
        problem = pickle.loads(
            subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment)
        )
        return list(problem.subject.names)

    assert order("1") == order("2")
