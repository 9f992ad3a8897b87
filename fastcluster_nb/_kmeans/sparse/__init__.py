"""The parts of k-means that read rows, for sparse ones. The drivers are the same."""
