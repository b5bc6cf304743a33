"""What a sweep is to run: its spec, its space of settings, its instances and its plan."""
