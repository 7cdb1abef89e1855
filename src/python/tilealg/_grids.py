"""The options that choose a grid, as the command has them."""
from __future__ import annotations

from typing import Any

from ._c import options
from ._errors import ArgumentError
from ._features import features_of
from ._job import Job, choice, numbers_of
from ._native import lib
from ._sources import step_of

GRID_OPTIONS = "like", "crs", "resolution", "bounds", "bounds_crs", "clip", "extent", "resample", "from_overviews"


def resampling_of(word: str | None) -> int:
    return choice("resample", word, "ta_resampling", "TA_RESAMPLE_")


class Grid:
    def __init__(self, *, like: Any = None, crs: Any = None, resolution: Any = None, bounds: Any = None,
                 bounds_crs: Any = None, clip: Any = None, extent: str | None = None, resample: str | None = None,
                 from_overviews: bool = False) -> None:
        cell = numbers_of("resolution", resolution, 1, 2)
        if resolution is not None and not (cell[0] > 0 and cell[1] >= 0):
            raise ArgumentError("resolution must be above 0")
        edges = numbers_of("bounds", bounds, 4, 4)
        if bounds is not None and not edges[1] < edges[3]:
            raise ArgumentError("bounds takes xmin, ymin, xmax and ymax, with each minimum below its maximum")
        if bounds is None and bounds_crs is not None:
            raise ArgumentError("bounds_crs goes with bounds; for the result's CRS there is crs")
        self._like = None if like is None else step_of(like)
        self._clip = None if clip is None else features_of(clip)
        self.has_area = bool(self._like or self._clip) or (bounds is not None and not (crs is bounds_crs is None))
        self._crs, self._bounds_crs = crs, bounds_crs
        self._plain = {"x_resolution": cell[0], "y_resolution": cell[1], "bounds": edges,
                       "extent": choice("extent", extent, "ta_extent", "TA_EXTENT_"),
                       "resampling": resampling_of(resample), "from_overviews": from_overviews}

    @classmethod
    def taken_from(cls, keywords: dict[str, Any]) -> Grid:
        return cls(**{name: keywords.pop(name) for name in GRID_OPTIONS if name in keywords})

    def options(self, job: Job) -> Any:
        """The ta_grid_options."""
        return job.keep(options(
            "ta_grid_options", like=self._like and job.grid(self._like), crs=job.crs(self._crs),
            bounds_crs=job.crs(self._bounds_crs), lattice=None if self._like else job.lattices.get(self),
            clip=self._clip and self._clip._place(job, lib.TA_GEOMETRY_POLYGONS).pointer, **self._plain))
