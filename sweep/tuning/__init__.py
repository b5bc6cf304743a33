"""Searches for good settings with Optuna, and confirms the result on fresh seeds."""
