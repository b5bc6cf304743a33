"""Loads, copies, seeds and ships the code that users bring."""
