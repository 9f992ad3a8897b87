"""Python values as JSON and named arrays, and back.

None, booleans, integers, finite floats, strings and lists stand for themselves. Any other value is
an object with one key, its kind.
"""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from .catalogue import RECORDS, Catalogue

_BIT_GENERATORS = "MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"


class Packer:
    """Collects in `arrays` what it takes out of the values. Each is named for its place.

    An array that is in two places is kept once, and is one array again when unpacked.
    """

    def __init__(self, records: Catalogue = RECORDS) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self._records, self._places = records, dict[int, str]()

    def pack_fields(self, fields: Mapping[str, Any], prefix: str) -> dict[str, Any]:
        return {name: self.pack(value, prefix + name) for name, value in fields.items()}

    def pack(self, value: Any, place: str) -> Any:
        if isinstance(value, np.generic):
            return {"scalar": [value.dtype.str, self.pack(value.item(), place)]}
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if name := self._records.name_of(value):
            return {"record": [name, self.pack_fields(value._asdict(), f"{place}.")]}
        if isinstance(value, list | tuple | range):
            items = [self.pack(item, f"{place}.{i}") for i, item in enumerate(value)]
            return {"tuple": items} if isinstance(value, tuple) else items
        if isinstance(value, Mapping):
            keys = self.pack(list(value), f"{place}.keys")
            return {"mapping": [keys, self.pack(list(value.values()), place)]}
        if isinstance(value, np.random.RandomState):
            return {"random_state": self.pack(value.get_state(legacy=False), place)}
        if isinstance(value, np.random.Generator):
            return {"generator": self.pack(value.bit_generator.state, place)}
        if sparse.issparse(value):
            rows = value.tocsr()
            parts = {"data": rows.data, "indices": rows.indices, "indptr": rows.indptr}
            kind = "csr_matrix" if sparse.isspmatrix(value) else "csr_array"
            return {kind: self.pack_fields(parts | {"shape": rows.shape}, f"{place}.")}
        if hasattr(value, "__array__"):
            return self._pack_array(np.asarray(value), place)
        what = "function" if callable(value) else type(value).__name__
        raise ValueError(
            f"The model cannot be saved: {place} is a {what}, and a model file holds only data. "
            "Replace it, as with set_params, or use pickle."
        )

    def _pack_array(self, array: np.ndarray, place: str) -> Any:
        if array.dtype.kind in "OT":
            return {"objects": [list(array.shape), self.pack(array.ravel().tolist(), place)]}
        place = self._places.setdefault(id(array), place)
        self.arrays[place] = array
        return {"array": place}


def _bit_generator(state: dict[str, Any]) -> Any:
    name = _BIT_GENERATORS[_BIT_GENERATORS.index(state["bit_generator"])]
    generator = getattr(np.random, name)()
    generator.state = state
    return generator


class Unpacker:
    def __init__(
        self, read_array: Callable[[str], np.ndarray], records: Catalogue = RECORDS
    ) -> None:
        self._read_array, self._records = functools.cache(read_array), records

    def unpack_fields(self, fields: dict[str, Any]) -> dict[str, Any]:
        return {name: self.unpack(value) for name, value in fields.items()}

    def unpack(self, packed: Any) -> Any:
        if isinstance(packed, list):
            return [self.unpack(item) for item in packed]
        if not isinstance(packed, dict):
            return packed
        match next(iter(packed.items())):
            case "array", place:
                return self._read_array(place)
            case "objects", [shape, items]:
                return np.fromiter(self.unpack(items), object).reshape(shape)
            case "scalar", [dtype, item]:
                return np.array(self.unpack(item), dtype)[()]
            case "float", text:
                return float(text)
            case "tuple", items:
                return tuple(self.unpack(items))
            case "mapping", [keys, values]:
                return dict(zip(self.unpack(keys), self.unpack(values), strict=True))
            case "record", [name, fields]:
                return self._records.class_named(name)(**self.unpack_fields(fields))
            case "generator", state:
                return np.random.Generator(_bit_generator(self.unpack(state)))
            case "random_state", state:
                generator = np.random.RandomState(_bit_generator(state := self.unpack(state)))
                generator.set_state(state)  # It also holds a spare normal deviate.
                return generator
            case "csr_array" | "csr_matrix" as kind, fields:
                parts = self.unpack_fields(fields)
                arrays = parts["data"], parts["indices"], parts["indptr"]
                return getattr(sparse, kind)(arrays, shape=parts["shape"])
        raise ValueError(f"it has a value of the unknown kind {next(iter(packed))!r}")
