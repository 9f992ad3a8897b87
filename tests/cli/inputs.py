"""What the tests of the readers share."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from fastcluster_nb._cli.inputs import Selection, open_source


def read(text, **flags):
    return open_source(text).read(Selection(**flags))


def write_parquet(name, columns, **options):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), name, **options)
