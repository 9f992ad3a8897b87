"""Benchmarks. `cases.py` is the one table that the race, asv and pytest-benchmark all read."""
