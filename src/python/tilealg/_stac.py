"""STAC from paths, URLs and Python's objects, searched once."""
from __future__ import annotations

import datetime
import json
import os
import urllib.parse
from typing import Any, Mapping

import numpy

from ._c import encode, new, options
from ._flow import Message
from ._job import Job, is_path, name_of
from ._native import ffi, lib
from ._sources import Source


def _as_json(value: Any) -> Any:
    if isinstance(value, (numpy.generic, numpy.ndarray)):
        return value.tolist()
    if isinstance(value, datetime.date):
        return value.isoformat()
    raise TypeError(f"STAC cannot hold a {type(value).__name__}")


def _home(document: Mapping[str, Any]) -> str:
    """Where it says that it came from, which is all that an object knows of that."""
    return next((link.get("href") or "" for link in document.get("links") or () if link.get("rel") == "self"), "")


def _located(item: Mapping[str, Any]) -> Mapping[str, Any]:
    """With links to its assets that hold anywhere."""
    home = _home(item)

    def located(asset: Mapping[str, Any]) -> Mapping[str, Any]:
        href = asset.get("href")
        if not isinstance(href, str) or "://" in href or href.startswith("/"):
            return asset
        if "://" not in home:
            return {**asset, "href": os.path.join(os.path.dirname(home), href)}
        scheme, _, rest = home.partition("://")  # urljoin() knows no s3
        return {**asset, "href": scheme + urllib.parse.urljoin(f"http://{rest}", href)[len("http"):]}

    return {**item, "assets": {key: located(asset) for key, asset in (item.get("assets") or {}).items()}}


class Search:
    """A path or a URL, or the `document` that would be there."""

    def __init__(self, source: Source, document: Any = None) -> None:
        self._source = source
        self._document = document and json.dumps(document, default=_as_json)
        self._found: dict[Any, tuple[bytes, list[Message]]] = {}

    def add_to(self, job: Job, scenes: Any, collections: list[str], alternate: str | None, wanted: Any,
               has_area: bool) -> None:
        """Unless the scenes have an area, that of the ta_series_options `wanted` narrows a first search."""
        source = encode(self._source)
        key = whole = source, name_of(lib.ta_date_text(wanted.first)), name_of(lib.ta_date_text(wanted.last)), ""
        if wanted.area and not has_area:
            key = *whole[:-1], f"{name_of(lib.ta_grid_describe(wanted.area))} {list(wanted.area.transform)}"
        known = self._found.get(key) or self._found.get(whole)
        if not known:
            search = options("ta_stac_options", collections=new("char *[]", collections), alternate=alternate,
                             collection_count=len(collections), document=self._document)
            earlier = len(job.messages)
            found = job.ok(lib.ta_stac_find(job.pointer, source, search, wanted))
            known = self._found.setdefault(key, (ffi.buffer(found.data, found.size)[:], job.messages[earlier:]))
        packed, messages = known
        lib.ta_scene_list_add_found(scenes, (ffi.from_buffer(packed), len(packed)))
        for message in messages:
            job.hear(*message)


def searches_of(stac: Any) -> list[Search]:
    """One for each path and catalog, and one for all the items, so that their passes are found together."""
    searches, items = [], []
    is_one = is_path(stac) or isinstance(stac, Mapping) or hasattr(stac, "to_dict") or not hasattr(stac, "__iter__")
    for given in [] if stac is None else [stac] if is_one else stac:
        document = given.to_dict() if hasattr(given, "to_dict") else given
        if is_path(document):
            searches.append(Search(Source(document)))
        elif not isinstance(document, Mapping):
            raise TypeError(f"stac takes paths, URLs, dicts and objects with to_dict(), not {type(given).__name__}")
        elif "features" in document or document.get("type") == "Feature":
            items += [_located(item) for item in document.get("features", [document])]
        else:
            searches.append(Search(Source(_home(document) or "stac"), {"links": [], **document}))
    if items or (stac is not None and not searches):
        searches.append(Search(Source("stac"), {"type": "FeatureCollection", "features": items}))
    return searches
