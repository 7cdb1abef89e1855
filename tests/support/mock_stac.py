"""A STAC API on loopback, which also serves the rasters, with the delays and faults of mock_server.py.

    mock_stac.py FOLDER [--items FILE] [--paging get|post|merge|headers] [--page-size N] [--delay MS] ...

prints the API's URL and serves until its standard input ends. With no file of items it makes them of FOLDER's files,
as items_of_folder() does. From Python:

    with MockStac(folder, items_of_folder(folder), paging="merge", fail=0.1) as server:
        run("--stac", server.api, "--collection", COLLECTION, env=offline_environment(home))
"""
import argparse
import collections
import datetime
import json
import pathlib
import re
import sys
import urllib.parse
from typing import Any, Mapping

from mock_server import Call, MockServer

Json = dict[str, Any]
COLLECTION = "sentinel-2-c1-l2a"
GEOTIFF = "image/tiff; application=geotiff; profile=cloud-optimized"
PAGINGS = "get", "post", "merge", "headers"


def make_item(folder: pathlib.Path, name: str, time: str, files: Mapping[str, str], offset: float = -0.1,
              **properties: object) -> Json:
    """As Earth Search describes Sentinel-2. `files` gives each asset's path within `folder`."""
    from osgeo import gdal
    assets: Json = {}
    for key, path in files.items():
        info = gdal.Info(str(folder / path), format="json")
        t = info["geoTransform"]
        scaling = {} if key == "scl" else {"scale": 0.0001, "offset": offset}
        assets[key] = {"href": path, "type": GEOTIFF, "roles": ["data"], "proj:shape": info["size"][::-1],
                       "proj:transform": [t[1], t[2], t[0], t[4], t[5], t[3]],
                       "raster:bands": [{"nodata": 0, **scaling}]}
    x, y = zip(*info["wgs84Extent"]["coordinates"][0])
    epsg = int(re.findall(r'"EPSG",(\d+)', info["coordinateSystem"]["wkt"])[-1])
    return {"type": "Feature", "stac_version": "1.0.0", "id": name, "collection": COLLECTION, "links": [],
            "bbox": [min(x), min(y), max(x), max(y)], "geometry": info["wgs84Extent"], "assets": assets,
            "properties": {"datetime": time, "platform": "sentinel-2a", "proj:epsg": epsg, "eo:cloud_cover": 0,
                           **properties}}


def items_of_folder(folder: pathlib.Path, offset: float = 0) -> list[Json]:
    """An item for each SCENE of the files SCENE_KEY.tif, such as d00_red.tif, five days apart from 2024-06-01."""
    scenes: dict[str, dict[str, str]] = collections.defaultdict(dict)
    for path in sorted(folder.glob("*_*.tif")):
        scene, key = path.stem.rsplit("_", 1)
        scenes[scene][key] = path.name
    first = datetime.date(2024, 6, 1)
    return [make_item(folder, scene, f"{first + datetime.timedelta(5 * i)}T10:30:00Z", files, offset)
            for i, (scene, files) in enumerate(scenes.items())]


def moment(text: str) -> datetime.datetime:
    return datetime.datetime.fromisoformat(text.replace("Z", "+00:00"))


def matches(item: Json, search: Json) -> bool:
    if item.get("collection") not in search.get("collections", [item.get("collection")]):
        return False
    time = moment(item["properties"]["datetime"] or item["properties"]["start_datetime"])
    start, end = search.get("datetime", "../..").split("/")
    if (start != ".." and time < moment(start)) or (end != ".." and time > moment(end)):
        return False
    west, south, east, north = search.get("bbox", (-180, -90, 180, 90))
    left, bottom, right, top = item["bbox"]
    across = (left <= east or right >= west) if left > right else (left <= east and right >= west)
    return bool(across and bottom <= north and top >= south)


class MockStac(MockServer):
    """`paging` is how a `next` link carries its cursor: in a GET's query, in a whole body, in a body to merge, or in
    a header. With any but "get", searches take only POST. Like Earth Search, it offers a last page that is empty.
    Unless it `filters`, it ignores what is asked. `searches` has the parameters of each page that was asked for."""

    def __init__(self, folder: pathlib.Path, items: list[Json], paging: str = "get", page_size: int = 10,
                 filters: bool = True, **faults: Any) -> None:
        super().__init__(folder, **faults)
        self.items, self.paging, self.page_size, self.filters = items, paging, page_size, filters
        self.api = self.url + "/v1"
        self.searches: list[Json] = []
        self.routes["/v1"] = self.answer

    def answer(self, call: Call) -> None:
        path = call.seen.path.rstrip("/").split("/")[2:]
        names = sorted({item.get("collection", "") for item in self.items}) if path[:1] != ["search"] else []
        if not path:
            method = "GET" if self.paging == "get" else "POST"
            links = [{"rel": "child", "href": f"{self.api}/collections/{name}"} for name in names]
            call.send_json({"type": "Catalog", "stac_version": "1.0.0", "id": "mock", "description": "A mock",
                            "conformsTo": ["https://api.stacspec.org/v1.0.0/item-search"],
                            "links": [*links, {"rel": "search", "href": self.api + "/search", "method": method}]})
        elif path == ["search"]:
            if self.paging != "get" and call.command == "GET":
                return call.send(405)
            self.send_page(call, {})
        elif len(path) == 2 and path[1] in names:
            call.send_json({"type": "Collection", "stac_version": "1.0.0", "id": path[1], "description": "A mock",
                            "links": [{"rel": "items", "href": f"{self.api}/collections/{path[1]}/items"}]})
        elif path[2:] == ["items"] and path[1] in names:
            self.send_page(call, {"collections": [path[1]]})
        else:
            call.send(404)

    def send_page(self, call: Call, implied: Json) -> None:
        query = dict(urllib.parse.parse_qsl(call.seen.query))
        readers: Json = {"collections": lambda text: text.split(","), "bbox": lambda text: json.loads(f"[{text}]"),
                         "limit": int, "token": int}
        search = json.loads(call.seen.body or "{}") | {key: readers.get(key, str)(query[key]) for key in query}
        self.searches.append(search)
        start, limit = search.get("token", int(call.headers.get("Page-Token", 0))), search.get("limit", 10)
        west, _, east, _ = search.get("bbox", (0, 0, 0, 0))
        if not isinstance(start, int) or not isinstance(limit, int) or west > east:
            return call.send(400)
        found = [item for item in self.items if not self.filters or matches(item, search | implied)]
        page = [self.with_links(item) for item in found[start:start + min(limit, self.page_size)]]
        token, here = {"token": start + len(page)}, self.url + call.seen.path
        post = {"href": here, "method": "POST"}
        link = {"get": {"href": f"{here}?{urllib.parse.urlencode(query | token)}"},
                "post": post | {"body": search | token},
                "merge": post | {"body": token, "merge": True},
                "headers": post | {"headers": {"Page-Token": str(token["token"])}, "merge": True}}[self.paging]
        call.send_json({"type": "FeatureCollection", "numberMatched": len(found), "features": page,
                        "links": [{"rel": "next", **link}] if page else []})

    def with_links(self, item: Json) -> Json:
        return item | {"assets": {key: asset | {"href": urllib.parse.urljoin(self.url, asset["href"])}
                                  for key, asset in item["assets"].items()}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=pathlib.Path)
    parser.add_argument("--items", type=pathlib.Path)
    parser.add_argument("--paging", choices=PAGINGS, default="get")
    parser.add_argument("--page-size", type=int, default=10)
    for name in "--delay", "--rate", "--fail":
        parser.add_argument(name, type=float, default=0)
    parser.add_argument("--seed", type=int, default=0)
    given = vars(parser.parse_args())
    items = json.loads(given["items"].read_text()) if given["items"] else items_of_folder(given["folder"])
    given["items"] = items if isinstance(items, list) else items.get("features", [items])
    with MockStac(**given) as server:
        print(server.api, flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    main()
