"""Embeddings from neighbour graphs, and spectral clustering."""
