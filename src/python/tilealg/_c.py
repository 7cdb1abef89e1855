"""Python's values as C's: text, option structs and cell types."""
from __future__ import annotations

import functools
import os
from typing import TYPE_CHECKING, Any, Union

import numpy

from ._errors import ArgumentError, UnsupportedError, call
from ._native import ffi, lib

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

Array = numpy.ndarray[Any, Any]
Marker = Union[int, float, None]


def encode(value: str | bytes | os.PathLike[str]) -> bytes:
    """Text or a path, for a `const char *` argument."""
    encoded = os.fsencode(value)
    if b"\0" in encoded:
        raise ArgumentError("text for libtilealg cannot hold a null character")
    return encoded


def text(pointer: Any) -> str:
    """A C string; NULL is empty."""
    return os.fsdecode(ffi.string(pointer)) if pointer else ""


def _field(value: Any, kept: list[Any]) -> Any:
    if isinstance(value, (str, os.PathLike)):
        value = ffi.new("char[]", encode(value))
    elif isinstance(value, dict):
        return {name: _field(item, kept) for name, item in value.items() if item is not None}
    elif isinstance(value, (list, tuple)):
        return [ffi.NULL if item is None else _field(item, kept) for item in value]
    kept.append(value)
    return value


def new(ctype: str, value: Any) -> Any:
    """A pointer from ffi.new(). It also takes text and paths, leaves None as zero, and keeps its fields alive."""
    kept: list[Any] = []
    made = ffi.new(ctype, _field(value, kept))
    return ffi.gc(made + 0, lambda _: (made, kept))


def options(struct: str, **fields: Any) -> Any:
    """TA_OPTIONS(): a pointer to a size-tagged struct, made as by new()."""
    return new(f"{struct} *", {"size": ffi.sizeof(struct), **fields})


DTYPES: dict[int, numpy.dtype[Any]] = {storage: numpy.dtype(text(lib.ta_storage_name(storage)))
                                       for storage in ffi.typeof("ta_storage").elements}
STORAGES = {dtype: storage for storage, dtype in DTYPES.items()}


def storage_of(dtype: DTypeLike) -> int:
    try:
        return STORAGES[numpy.dtype(dtype)]
    except KeyError:
        raise UnsupportedError(f"cells cannot be {numpy.dtype(dtype)}: "
                               f"the types are {', '.join(map(str, STORAGES))}") from None


@functools.lru_cache(maxsize=256)
def cell_type(dtype: DTypeLike, nodata: Marker = None) -> Any:
    """The ta_cell_type with that marker, or with none. It is shared, so don't change it."""
    storage = storage_of(dtype)
    if nodata is None or (nodata != nodata and DTYPES[storage].kind != "f"):
        return lib.ta_cell_type_raw(storage)
    made = ffi.new("ta_cell_type *")
    if isinstance(nodata, (int, numpy.integer)):  # a double would round 64 bits
        call(lib.ta_cell_type_with_marker_text, storage, b"%d" % nodata, made)
    else:
        call(lib.ta_cell_type_with_marker, storage, float(nodata), made)
    return made[0]


def result_type(dtype: DTypeLike, nodata: Marker = None) -> Any:
    """The ta_cell_type with that marker, or with the usual one of a result."""
    return lib.ta_cell_type_of(storage_of(dtype)) if nodata is None else cell_type(numpy.dtype(dtype), nodata)


def marker_of(ctype: Any) -> Marker:
    """The NoData value of a ta_cell_type, if it has one."""
    return getattr(ctype.marker, DTYPES[ctype.storage].kind) if ctype.has_marker else None
