"""A formula of one band by numpy, in float64 and in blocks that stay in the cache."""
import ast
import timeit
from typing import Any

import numpy as np

PASSES = 3
BLOCKS = 4096, 16384, 65536  # the fastest counts
UFUNCS = {ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Pow: np.power}


def band_name(text: str) -> str:
    return next(node.id for node in ast.walk(ast.parse(text))
                if isinstance(node, ast.Name) and not hasattr(np, node.id))


def steps(node: ast.expr, block: Any) -> list[tuple[Any, list[Any]]]:
    """Ufuncs and their arguments, to be applied in place, so that numpy makes no temporary arrays."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
        return [*steps(node.args[0], block), (getattr(np, node.func.id), [block])]
    if isinstance(node, ast.BinOp):
        sides = node.left, node.right
        arguments = [float(ast.literal_eval(side)) if isinstance(side, ast.Constant) else block for side in sides]
        return [*steps(node.left, block), *steps(node.right, block), (UFUNCS[type(node.op)], arguments)]
    return []


def evaluate(text: str, band: Any, out: Any, size: int) -> None:
    block = np.ones(size)
    program = steps(ast.parse(text, mode="eval").body, block)
    for start in range(0, band.size, size):
        start = min(start, band.size - size)
        cells, results = band[start:start + size], out[start:start + size]
        block[:] = cells
        for ufunc, arguments in program:
            ufunc(*arguments, out=block)
        results[:] = block
        if band.dtype.kind == "u":
            results[cells == 0] = np.nan


def run(text: str, band: Any) -> tuple[float, Any]:
    """Returns the seconds of the fastest pass, and the float32 cells. NoData is 0 or NaN."""
    out = np.ones(band.size, np.float32)
    with np.errstate(all="ignore"):
        seconds = min(timeit.timeit(lambda: evaluate(text, band, out, min(size, band.size)), number=1)
                      for size in BLOCKS for _ in range(PASSES))
    return seconds, out
