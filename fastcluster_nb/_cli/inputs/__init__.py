"""The data that an INPUT argument names.

`opening` picks a `Source` for the format. A source only yields blocks of consecutive rows. Which
columns are features, what becomes of missing cells, and whether the features are loaded or stay
behind a `LazyMatrix`, is decided for every format in `selecting`.
"""

from .opening import open_source
from .paths import files_of
from .records import Dataset, Layout, Selection
from .source import Source

__all__ = ["Dataset", "Layout", "Selection", "Source", "files_of", "open_source"]
