"""`python -m fastcluster_nb` is the `fastcluster-nb` command."""

from ._cli.main import main

main()
