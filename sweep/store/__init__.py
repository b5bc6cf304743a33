"""The results folder: its layout, and its one writer."""
