"""A digest of the calls that made a layer, by which a later run knows the parts that it may keep."""
from __future__ import annotations

import datetime
import functools
import hashlib
import os
from typing import Any, Callable, NamedTuple, TypeVar, cast

import numpy

F = TypeVar("F", bound=Callable[..., Any])


class Recipe(NamedTuple):
    digest: str = ""
    is_whole: bool = False  # nothing in it, such as an array or a function, could change unseen


def _describe(value: Any, words: list[str]) -> bool:
    """Adds its words, and says whether they tell all."""
    recipe = getattr(value, "_recipe", None)
    if isinstance(recipe, Recipe):
        words.append(recipe.digest)
        return recipe.is_whole
    if isinstance(value, (dict, list, tuple)):
        words.append(f"[{len(value)}")
        return all([_describe(item, words) for item in (value.items() if isinstance(value, dict) else value)])
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, numpy.ufunc) or (isinstance(value, type) and value.__module__ in ("builtins", "numpy")):
        value = value.__name__
    if isinstance(value, str) and "://" in value:
        value = value.partition("?")[0]  # a signature changes from run to run, and the library follows the file
    is_plain = value is None or isinstance(value, (str, int, float, datetime.date, numpy.generic, numpy.dtype))
    words.append(repr(value) if is_plain else "unknown")
    return is_plain


def recipe_of(*values: Any) -> Recipe:
    words: list[str] = []
    is_whole = _describe(values, words)
    return Recipe(hashlib.sha256(ascii(words).encode()).hexdigest(), is_whole)


def recorded(function: F) -> F:
    """Gives the result a recipe. One that lacks it is never taken for the same as another."""
    @functools.wraps(function)
    def record(*arguments: Any, **keywords: Any) -> Any:
        result = function(*arguments, **keywords)
        if hasattr(type(result), "_recipe"):
            result._recipe = recipe_of(function.__qualname__, arguments, keywords)
        return result

    return cast(F, record)
