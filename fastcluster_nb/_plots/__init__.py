"""The bodies of `fastcluster_nb.plot`."""
