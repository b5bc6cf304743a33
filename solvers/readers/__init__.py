"""Readers of instance, solution and target files."""
