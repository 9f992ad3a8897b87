"""The MPI job that this process is part of."""

import os
from typing import Any

# How many processes were started, as MPICH, Open MPI and srun tell each of them.
_SIZES = "PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"


def communicator() -> Any:
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:  # The second, if it finds no MPI library.
        raise ImportError(
            f'--mpi needs an MPI library and: pip install "fastcluster-nb[mpi]" ({error})'
        ) from error
    name = next(filter(os.environ.get, _SIZES), None)
    # Each process would fit all rows, and write over the files of the others.
    if name and os.environ[name] != "1" and MPI.COMM_WORLD.Get_size() == 1:
        raise OSError(
            f"--mpi: {name} is {os.environ[name]}, but MPI sees only this process. Use the "
            "mpiexec of the MPI library that mpi4py loads, or the right srun --mpi=TYPE."
        )
    return MPI.COMM_WORLD


def speaks_for_all() -> bool:
    """Whether this is rank 0, or cannot tell."""
    try:
        return bool(communicator().Get_rank() == 0)
    except ImportError, OSError:
        return True
