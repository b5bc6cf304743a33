"""Readers of instance, solution and target files. They need only numpy."""
