"""Runs cells of restarts in batches, in this process or on Ray."""
