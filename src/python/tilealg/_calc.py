"""tilealg.calc(), which takes arrays or layers."""
from __future__ import annotations

import importlib
import os
from typing import Any


def _is_layer(value: object) -> bool:
    return isinstance(value, (str, os.PathLike)) or hasattr(type(value), "_is_tilealg_layer")


def calc(formula: str, /, **arguments: Any) -> Any:
    """Computes a formula over the inputs that the keywords name."""
    if any(_is_layer(value) for name, value in arguments.items() if name not in ("dtype", "mask")):
        return importlib.import_module("._layer", __package__).calc(formula, **arguments)
    raise TypeError("the inputs must be layers or paths")
