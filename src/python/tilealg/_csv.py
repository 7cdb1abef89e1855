"""Plain CSV. The command reads more, such as titles and decimal commas: here those are refused, and never misread."""
from __future__ import annotations

import csv
import io
import os
import re
from typing import Any, NamedTuple

from ._c import encode, text
from ._errors import FileError, FormatError
from ._job import Job, shown
from ._native import ffi, lib
from ._sources import Source

_ADVICE = "save it as plain CSV, or read it with pandas and give the DataFrame"
_OTHER_MARKS = re.compile(r"[-+\u2212]?(?:(?:[\d.\s'\u2019]*,\d*)+|\d{1,3}(?:\.\d{3}){2,})(?:[eE][-+]?\d+)?")
_MAY_BE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")
_NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")  # 007 is a name
MISSING = "", "na", "n/a", "#n/a", "nan", "null", "-"


class Table(NamedTuple):
    location: str  # after any redirect
    headings: list[str]
    rows: list[list[str]]  # each as long as the headings

    def frame(self) -> Any:
        """A DataFrame, whose columns are numbers where they hold nothing else."""
        import pandas

        return pandas.DataFrame({name: _typed(cells) for name, cells in zip(self.headings, zip(*self.rows))})


def _typed(cells: tuple[str, ...]) -> list[Any]:
    if not all(_NUMBER.fullmatch(cell) or cell.lower() in MISSING for cell in cells):
        return list(cells)
    if all(cell.lstrip("+-").isdigit() for cell in cells):
        return list(map(int, cells))
    return [float("nan" if cell.lower() in MISSING else cell) for cell in cells]


def _fetch(job: Job, source: Source) -> tuple[str, bytes]:
    if lib.ta_is_url(encode(source)):
        fetched = job.ok(lib.ta_flow_fetch(job.pointer, encode(source)))
        return text(fetched.url), ffi.unpack(fetched.bytes, fetched.byte_count)
    try:
        with open(source, "rb") as file:
            return os.fspath(source), file.read()
    except OSError as failure:
        raise FileError(f"cannot read {shown(source)}: {failure.strerror}") from None


def _decoded(content: bytes) -> str:
    try:
        return content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("cp1252", "replace")


def _split(lines: str, separator: str) -> dict[int, list[str]]:
    """The rows that aren't empty, by their numbers."""
    rows = csv.reader(io.StringIO(lines, newline=None), delimiter=separator, skipinitialspace=True, strict=True)
    return {number: cells for number, row in enumerate(rows, 1) if any(cells := [cell.strip() for cell in row])}


def _rows(lines: str) -> tuple[str, dict[int, list[str]]]:
    """The comma comes last, since it may be a decimal mark beside any of the others."""
    for separator in filter(lines.__contains__, "\t;|"):
        try:
            rows = _split(lines, separator)
        except csv.Error:
            continue
        if 2 * sum(len(row) > 1 for row in rows.values()) > len(rows):
            return separator, rows
    return ",", _split(lines, ",")


def _fault(row: list[str], headings: list[str], points_are_sure: bool) -> str | None:
    if any(row[len(headings):]):
        return "it has more cells than the first row, as with a title or a decimal comma"
    if row[:len(headings)] == headings or (re.match("#( |$)", row[0]) and not any(row[len(headings) - 1:])):
        return "it is a remark, or the header again"
    for cell in row:
        if _OTHER_MARKS.fullmatch(cell) or (not points_are_sure and _MAY_BE_THOUSANDS.fullmatch(cell)):
            return f"{cell} has a decimal comma, or may have a mark for thousands"
    return None


def read_table(job: Job, source: Source) -> Table:
    location, content = _fetch(job, source)
    try:
        separator, rows = _rows(_decoded(content))
    except csv.Error as failure:
        raise FormatError(f"{shown(source)}: {failure}: {_ADVICE}") from None
    if len(rows) < 2:
        raise FormatError(f"{shown(source)} has no rows under a header")
    headings = rows.pop(min(rows))
    while not headings[-1]:
        headings.pop()
    if len(set(headings)) < len(headings):
        raise FormatError(f"{shown(source)}: its first row has a name twice, or is a title: {_ADVICE}")
    points_are_sure = separator != ";" or any(
        "." in cell and _NUMBER.fullmatch(cell) and not _MAY_BE_THOUSANDS.fullmatch(cell)
        for row in rows.values() for cell in row)
    for number, row in rows.items():
        if fault := _fault(row, headings, points_are_sure):
            raise FormatError(f"{shown(source)}, row {number}: {fault}: {_ADVICE}")
    return Table(location, headings, [(row + [""] * len(headings))[:len(headings)] for row in rows.values()])
