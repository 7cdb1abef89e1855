"""Tiled raster algebra: formulas over numpy arrays, files and scenes, on every core."""
from ._c import text as _text
from ._calc import calc, combine
from ._errors import (ArgumentError, CancelledError, Error, FileError, FormatError, LimitError, MismatchError,
                      NoDataError, OutOfMemoryError, ResultWarning, UnsupportedError)
from ._features import Features, features
from ._interpolation import Interpolation, interpolate
from ._layer import Layer, burn, layer, open, stack
from ._native import lib as _lib
from ._scenes import Scene, Scenes, scene, scenes

__version__ = _text(_lib.ta_version())

__all__ = [
    "ArgumentError", "CancelledError", "Error", "FileError", "FormatError", "LimitError", "MismatchError",
    "NoDataError", "OutOfMemoryError", "ResultWarning", "UnsupportedError",
    "calc", "combine",
    "Features", "Interpolation", "Layer", "Scene", "Scenes",
    "burn", "features", "interpolate", "layer", "open", "scene", "scenes", "stack",
]
