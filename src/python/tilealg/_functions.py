"""numpy's functions as parts of a formula. Each gives None for a call that the language cannot express."""
from __future__ import annotations

from typing import Any, Callable

import numpy

from ._formula import Operation, is_number, number_text, operands_of, operation, stack_step
from ._job import Step

_SIGNS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "true_divide": "/", "floor_divide": "//",
          "remainder": "%", "power": "**", "float_power": "**", "less": "<", "less_equal": "<=", "greater": ">",
          "greater_equal": ">=", "equal": "==", "not_equal": "!=", "bitwise_and": "&", "bitwise_or": "|",
          "left_shift": "<<", "right_shift": ">>", "logical_and": "&&", "logical_or": "||"}
_OF_ONE = ("sign sqrt square exp log log2 log10 sin cos tan arcsin arccos arctan sinh cosh tanh degrees radians floor "
           "ceil trunc rint isnan isinf isfinite")
_OF_TWO = "arctan2 hypot fmod minimum maximum fmin fmax"
UFUNCS = {
    **{name: f"({{}} {sign} {{}})" for name, sign in _SIGNS.items()},
    **{name: f"{name}({{}})" for name in _OF_ONE.split()},
    **{name: f"{name}({{}}, {{}})" for name in _OF_TWO.split()},
    "negative": "(-{})", "positive": "(+{})", "invert": "(~{})", "logical_not": "(!{})", "absolute": "abs({})",
    "fabs": "abs({})", "bitwise_xor": "xor({}, {})", "logical_xor": "((!{}) != (!{}))", "reciprocal": "(1 / {})",
    "deg2rad": "radians({})", "rad2deg": "degrees({})", "exp2": "(2 ** {})",
}


def _constants(values: Any) -> str:
    return f"[{', '.join(map(number_text, numpy.ravel(list(values) if isinstance(values, set) else values) * 1))}]"


def _where(condition: Any, *choices: Any) -> Step | None:
    return operation("where({}, {}, {})", condition, *choices) if len(choices) == 2 else None


def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Step:
    low, high = a_min if min is None else min, a_max if max is None else max
    return operation("clip({}, {}, {})", a, -numpy.inf if low is None else low, numpy.inf if high is None else high)


def _isin(element: Any, test_elements: Any, *, invert: bool = False) -> Step:
    return operation(f"({'!' * invert}isin({{}}, {_constants(test_elements)}))", element)


def _digitize(x: Any, bins: Any) -> Step:
    return operation(f"digitize({{}}, {_constants(bins)})", x)


def _interp(x: Any, xp: Any, fp: Any) -> Step:
    return operation(f"interp({{}}, {_constants(xp)}, {_constants(fp)})", x)


def _round(a: Any, decimals: int = 0) -> Step:
    return operation("np.round({}, {})", a, decimals)


def _nan_to_num(x: Any, *, nan: float = 0.0) -> Step:
    return operation("coalesce({}, {})", x, nan)


def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Step:
    conditions, choices = (", ".join(["{}"] * len(items)) for items in (condlist, choicelist))
    return operation(f"select([{conditions}], [{choices}], {{}})", *condlist, *choicelist, default)


def _stack(arrays: Any, axis: int = 0) -> Step | None:
    return stack_step(list(arrays)) if axis == 0 and all(each.ndim == 2 for each in arrays) else None


def _over_bands(name: str) -> Callable[..., Step | None]:
    def reduce(a: Any, *percent: Any, axis: Any = None) -> Step | None:
        if axis != 0 or a._step.period is not None or a.ndim != 3 or len(percent) != name.endswith("percentile") \
                or not all(map(is_number, percent)):
            return None
        # Only an input stands for all its bands.
        whole = Step(lambda job, _: job.layer(a._step), grid=a._step.grid)
        return Operation(f"np.{name}({'{}, ' * (1 + len(percent))}axis=0)", [whole, *operands_of(percent)], final=True)

    return reduce


FUNCTIONS: dict[str, Callable[..., Step | None]] = {
    "where": _where, "clip": _clip, "isin": _isin, "digitize": _digitize, "interp": _interp, "round": _round,
    "round_": _round, "around": _round, "nan_to_num": _nan_to_num, "select": _select, "stack": _stack,
    "amin": _over_bands("min"), "amax": _over_bands("max"),
    **{prefix + name: _over_bands(prefix + name) for prefix in ("", "nan")
       for name in ("min", "max", "sum", "mean", "median", "std", "argmin", "argmax", "percentile")},
}
