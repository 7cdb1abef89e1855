"""What computes a block of arrays: a compiled formula, or a user's compiled function."""
from __future__ import annotations

import abc
import functools
from typing import Any, NamedTuple, Sequence

import numpy

from ._c import STORAGES, Marker, cell_type, encode, new, options, text
from ._errors import ArgumentError, FormatError, call
from ._native import ffi, lib
from ._tiles import own, readable_dtype


class Operand(NamedTuple):
    """What is known of an input apart from its cells."""

    name: str
    dtype: numpy.dtype[Any]
    nodata: Marker
    scaling: tuple[float, float]
    bands: int  # the length of its band axis, or 0 if it has none
    band_names: tuple[str, ...]


class Kernel(abc.ABC):
    operands: Sequence[Operand]  # those that it reads
    used: Sequence[int]  # their places among those that it was given
    reach = 0  # as ta_expr_reach()
    uses_coordinates = False
    is_bandwise = True  # if so, an axis of bands is like any other, and each tile has one band
    band_names: Sequence[str] = ("",)
    warnings: Sequence[str] = ()

    @abc.abstractmethod
    def run(self, tiles: Sequence[Any], ctype: Any, storing: Any) -> None:
        """Takes a tile for each operand, and ta_kernel_options with `into`."""

    @property
    def adds_axis(self) -> bool:
        return len(self.band_names) > 1


_collect = ffi.callback("ta_notice_fn *", lambda message, user: ffi.from_handle(user).append(text(message)))


def _as_input(operand: Operand, band_count: int) -> dict[str, Any]:
    described: dict[str, Any] = {"name": operand.name, "band_count": band_count}
    if operand.dtype.kind in "biuf":  # any other is refused only if the formula uses it
        dtype = readable_dtype(operand.dtype)
        names = operand.band_names if len(operand.band_names) == band_count else [None] * band_count
        # A mask may widen the cells, which must not change the result.
        described["bands"] = new("ta_band_info *[]", [
            options("ta_band_info", type=cell_type(dtype, operand.nodata), scaling=operand.scaling, name=name,
                    file_storage=STORAGES[dtype]) for name in names])
    return described


class Formula(Kernel):
    """It never changes, so threads share it. It pickles as its text."""

    def __init__(self, formula: str, mask: str | None, constants: tuple[tuple[str, str], ...],
                 operands: tuple[Operand, ...]) -> None:
        self._source = formula, mask, constants, operands
        self._choose_bands(operands)
        for position, (name, _) in enumerate(constants):
            if not lib.ta_expr_uses_definition(self.expr, position):
                raise ArgumentError(f"{name}= is not an option, and the formula has no such name")
        self.input_count = len(operands)
        everyone = range(self.input_count)
        self.used = [place for place in everyone if lib.ta_expr_uses_input(self.expr, place)] or everyone
        self.operands = [operands[place] for place in self.used]
        for operand in self.operands:
            readable_dtype(operand.dtype)
        self.reach = lib.ta_expr_reach(self.expr)
        self.uses_coordinates = lib.ta_expr_uses_coordinates(self.expr)
        self.band_names = [text(lib.ta_expr_band_name(self.expr, band))
                           for band in range(lib.ta_expr_band_count(self.expr))]

    def _choose_bands(self, operands: Sequence[Operand]) -> None:
        """Two bands stand for any number, to see whether the formula tells them apart."""
        try:
            self._compile([2 if operand.bands else 1 for operand in operands])
            self.is_bandwise = lib.ta_expr_is_bandwise(self.expr)
        except FormatError:
            if not 0 < max(operand.bands for operand in operands) <= lib.TA_MAX_BANDS:
                raise
            self.is_bandwise = False
        if any(operand.bands for operand in operands):
            self._compile([1 if self.is_bandwise else operand.bands or 1 for operand in operands])

    def _compile(self, band_counts: Sequence[int]) -> None:
        formula, mask, constants, operands = self._source
        self.warnings = []
        wanted = options("ta_expr_options", definitions=new("ta_expr_definition[]", constants), mask=mask,
                         definition_count=len(constants), warning=_collect, user=ffi.new_handle(self.warnings))
        inputs = new("ta_expr_input[]", list(map(_as_input, operands, band_counts)))
        out = ffi.new("ta_expr **")
        call(lib.ta_expr_compile, encode(formula), inputs, len(operands), wanted, out)
        self.expr = ffi.gc(out[0], lib.ta_expr_release)

    def spread(self, values: Sequence[Any]) -> Sequence[Any]:
        """A pointer for each operand as one for each input, with NULL for the unused."""
        if len(values) == self.input_count:
            return values
        by_place = dict(zip(self.used, values))
        return [by_place.get(place, ffi.NULL) for place in range(self.input_count)]

    def run(self, tiles: Sequence[Any], ctype: Any, storing: Any) -> None:
        call(lib.ta_expr_run, self.expr, self.spread(tiles), ctype, storing, ffi.NULL)

    def __reduce__(self) -> tuple[Any, ...]:
        return compiled, self._source


@functools.lru_cache(maxsize=64)
def compiled(formula: str, mask: str | None, constants: tuple[tuple[str, str], ...],
             operands: tuple[Operand, ...]) -> Formula:
    return Formula(formula, mask, constants, operands)


class Combiner(Kernel):
    """A numba cfunc or a ctypes function: of a double for each operand, or a ta_combine_runs_double_fn."""

    def __init__(self, function: Any, operands: tuple[Operand, ...]) -> None:
        import ctypes

        self.function, self.operands, self.used = function, operands, range(len(operands))
        pointer = getattr(function, "ctypes", function)
        if getattr(pointer, "argtypes", None) is None:
            raise TypeError(f"a combiner must be compiled, as a numba cfunc is, and this is {function!r}")
        signature = pointer.restype, *pointer.argtypes
        doubles = ctypes.POINTER(ctypes.c_double)
        for_cells = (ctypes.c_double,) * (1 + len(operands))
        self._takes_runs = signature == (ctypes.c_int32, ctypes.POINTER(doubles), doubles, ctypes.c_size_t,
                                         ctypes.c_void_p, ctypes.c_void_p)
        if not self._takes_runs and signature not in (for_cells, (*for_cells, ctypes.c_void_p)):
            raise TypeError("for these inputs the combiner's signature must be "
                            f"float64({', '.join(['float64'] * len(operands))})")
        if not self._takes_runs and len(operands) > 1 and not hasattr(lib, f"ta_combine_double{len(operands)}"):
            raise ArgumentError(f"{len(operands)} arrays are too many for a combiner of cells: write one of runs")
        self._address = ffi.cast("void *", ctypes.cast(pointer, ctypes.c_void_p).value)

    def run(self, tiles: Sequence[Any], ctype: Any, storing: Any) -> None:
        out = ffi.new("ta_tile **")
        call(lib.ta_tile_stack, tiles, len(tiles), out)
        self.run_on_stack(own(out[0]), ctype, storing, ffi.NULL)

    def run_on_stack(self, stack: Any, ctype: Any, storing: Any, out: Any) -> None:
        """Takes a tile with a band for each operand."""
        count = len(self.operands)
        # C passes more arguments than the function may take. They are in registers, and it doesn't look.
        if self._takes_runs:
            kernel, kind, bands = lib.ta_combine_runs_double, "ta_combine_runs_double_fn *", [ffi.NULL, count]
        elif count == 1:
            kernel, kind, bands = lib.ta_map_double, "ta_map_double_fn *", []
        else:
            name = f"ta_combine_double{count}"
            kernel, kind, bands = getattr(lib, name), f"{name}_fn *", list(range(count))
        call(kernel, stack, *bands, ffi.cast(kind, self._address), ffi.NULL, ctype, storing, out)

    def __reduce__(self) -> tuple[Any, ...]:
        return Combiner, (self.function, tuple(self.operands))
