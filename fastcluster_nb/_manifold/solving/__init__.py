"""The lowest eigenvectors of a connected graph's matrices."""
