"""Which setting to use and how sure that is, as tables and sentences."""
