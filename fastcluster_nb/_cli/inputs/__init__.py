"""The data that an INPUT argument names.

`opening` picks a `Source` for the format. A source only fetches columns; which of them are
features, and what becomes of missing cells, is decided for every format in `selecting`.
"""

from .opening import files_of, open_source
from .records import Dataset, Layout, Selection
from .source import Source

__all__ = ["Dataset", "Layout", "Selection", "Source", "files_of", "open_source"]
