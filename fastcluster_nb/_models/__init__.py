"""Model files: arrays and JSON in one `.npz`."""
