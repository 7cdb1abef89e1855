"""Makes the data of the README and the tutorial, and serves it as a STAC API on loopback.

    practice.py FOLDER

writes six imaginary Sentinel-2 scenes to FOLDER/archive, and FOLDER/fields.geojson. It then prints the API's URL, and
serves until Ctrl-D. `tilealg` and the example `make_scene` must be on the path.
"""
import datetime
import json
import pathlib
import subprocess
import sys
import tempfile

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "support"))
from mock_stac import Json, MockStac, make_item  # noqa: E402

DATES = [datetime.date(2024, 6, 1) + datetime.timedelta(5 * number) for number in range(6)]
CODES = {"blue": "B02", "green": "B03", "red": "B04", "nir": "B08", "scl": "SCL"}
CLOUD, WATER, VEGETATION, BARE = 9, 6, 4, 5
# The corners of three of make_scene's fields, as columns and rows of its cells.
FIELDS = {"Mill": [(378, 227), (421, 225), (422, 270), (381, 273)],
          "Church": [(422, 275), (464, 273), (466, 317), (423, 319)],
          "Long Acre": [(261, 307), (299, 286), (309, 302), (270, 323)]}


def output_of(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout


def classify(scene: pathlib.Path) -> float:
    """Writes the scene's SCL band, at 20 m as ESA's is. Returns the percentage of cloud."""
    classes = f"blue > 1750 ? {CLOUD} : ndvi < 0 ? {WATER} : ndvi > 0.4 ? {VEGETATION} : {BARE}"
    output_of("tilealg", "calc", classes, *(f"{role}={scene / CODES[role]}.tif" for role in ("blue", "red", "nir")),
              "--resolution", 20, "--resample", "average", "--type", "uint8", "--nodata", 0, "--quiet",
              "-o", scene / "SCL.tif")
    rows = json.loads(output_of("tilealg", "zonal", scene / "SCL.tif", "--classes", "--json", "--quiet"))
    return round(sum(100 * row["fraction"] for row in rows if row["class"] == CLOUD))


def make_archive(folder: pathlib.Path) -> list[Json]:
    """Returns an item for each scene."""
    items = []
    with tempfile.TemporaryDirectory(dir=folder) as painted:
        output_of("make_scene", painted, 600, len(DATES))
        for number, date in enumerate(DATES):
            name = f"S2A_{date:%Y%m%d}"
            files = {role: f"archive/{name}/{code}.tif" for role, code in CODES.items()}
            (folder / "archive" / name).mkdir(parents=True)
            for role in "blue", "green", "red", "nir":
                pathlib.Path(painted, f"d{number:02}_{role}.tif").rename(folder / files[role])
            cloud = classify(folder / "archive" / name)
            items.append(make_item(folder, name, f"{date}T10:30:00Z", files, 0, **{"eo:cloud_cover": cloud}))
    return items


def write_fields(path: pathlib.Path) -> None:
    features = [{"type": "Feature", "properties": {"name": name},
                 "geometry": {"type": "Polygon", "coordinates": [[(600000 + 10 * col, 5700000 - 10 * row)
                                                                  for col, row in [*corners, corners[0]]]]}}
                for name, corners in FIELDS.items()]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features,
                                "crs": {"type": "name", "properties": {"name": "EPSG:32631"}}}))


def practice_catalog(folder: pathlib.Path) -> MockStac:
    """Fills the folder. The result serves it within a `with` block."""
    folder.mkdir(parents=True, exist_ok=True)
    write_fields(folder / "fields.geojson")
    return MockStac(folder, make_archive(folder))


if __name__ == "__main__":
    if len(sys.argv) != 2 or pathlib.Path(sys.argv[1], "archive").exists():
        sys.exit("usage: practice.py FOLDER, which must not have a folder `archive` yet")
    with practice_catalog(pathlib.Path(sys.argv[1]).resolve()) as server:
        print(server.api, flush=True)
        sys.stdin.read()
