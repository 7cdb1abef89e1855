"""Tiled raster algebra: formulas over numpy arrays, files and scenes, on every core."""
from ._c import text as _text
from ._calc import calc, combine
from ._errors import (ArgumentError, CancelledError, Error, FileError, FormatError, LimitError, MismatchError,
                      NoDataError, OutOfMemoryError, ResultWarning, UnsupportedError)
from ._native import lib as _lib

__version__ = _text(_lib.ta_version())

__all__ = [
    "ArgumentError", "CancelledError", "Error", "FileError", "FormatError", "LimitError", "MismatchError",
    "NoDataError", "OutOfMemoryError", "ResultWarning", "UnsupportedError",
    "calc", "combine",
]
