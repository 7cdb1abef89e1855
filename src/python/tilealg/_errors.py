"""The library's failures as exceptions, its warnings as warnings, and its notices as log records."""
from __future__ import annotations

import sys
import warnings
from typing import Any

from ._native import ffi, lib
from ._spelling import respelled


class Error(Exception):
    """A failure in libtilealg. Most kinds are also the built-in exception that one would expect."""


class ArgumentError(Error, ValueError):
    """A wrong call."""


class MismatchError(Error, ValueError):
    """Inputs that don't fit together."""


class NoDataError(Error, ValueError):
    """NoData met a type that cannot hold it."""


class OutOfMemoryError(Error, MemoryError):
    """An allocation failed."""


class LimitError(Error):
    """Past a documented limit, or the memory limit."""


class FileError(Error, OSError):
    """A file or a URL could not be opened, read or written."""


class FormatError(Error, ValueError):
    """A damaged file, or text that doesn't parse."""


class UnsupportedError(Error):
    """Valid input of a kind that the library doesn't handle."""


class CancelledError(Error):
    """The job was cancelled."""


class ResultWarning(UserWarning):
    """The result may be wrong."""


_KINDS: dict[int, type[Error]] = {
    lib.TA_ERR_ARGUMENT: ArgumentError, lib.TA_ERR_MISMATCH: MismatchError, lib.TA_ERR_NODATA: NoDataError,
    lib.TA_ERR_MEMORY: OutOfMemoryError, lib.TA_ERR_LIMIT: LimitError, lib.TA_ERR_IO: FileError,
    lib.TA_ERR_FORMAT: FormatError, lib.TA_ERR_UNSUPPORTED: UnsupportedError, lib.TA_ERR_CANCELLED: CancelledError,
}
for _public in Error, ResultWarning, *_KINDS.values():
    _public.__module__ = "tilealg"

_ERROR = ffi.typeof("ta_error *")


def call(function: Any, *arguments: Any) -> None:
    """Calls a C function that takes a ta_error after these arguments, and raises its failure."""
    err = ffi.new(_ERROR)
    status = function(*arguments, err)
    if status:
        raise _KINDS.get(status, Error)(respelled(ffi.string(err.message).decode(errors="backslashreplace")))


def warn(message: str) -> None:
    """Issues a ResultWarning at the line that called the package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(respelled(message), ResultWarning, stacklevel=level)


def notify(message: str) -> None:
    """Logs what was assumed or adjusted."""
    # Until a program imports logging nobody listens, and importing it is slow.
    if "logging" in sys.modules:
        sys.modules["logging"].getLogger("tilealg").info("%s", respelled(message))
