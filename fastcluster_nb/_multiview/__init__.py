"""Multi-task multi-view clustering."""
