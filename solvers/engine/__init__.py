"""The annealing loop, and what it takes to compile it once for each kind of problem."""
