"""The `fastcluster-nb` command."""
