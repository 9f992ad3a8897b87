"""Vectors, tiles, threads and row blocks: the only part that knows the CPU or LLVM."""
