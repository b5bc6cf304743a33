"""The functions that users call, one in each file."""
