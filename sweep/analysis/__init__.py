"""Statistics of a sweep's rows. Numbers only: `sweep.verdict` puts them into words."""
