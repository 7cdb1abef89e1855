"""Checks that each folder of src/ includes only from the folders and libraries that it may use."""
import pathlib
import re
import sys
from typing import Iterator

ROOT = pathlib.Path(__file__).resolve().parent.parent

# A folder may also use what those that it uses may.
USES: dict[str, list[str]] = {
    "base": [],
    "tile": ["base"],
    "algebra": ["tile"],
    "expr": ["algebra"],
    "flow": ["base"],
    "layer": ["flow", "expr"],
    "io": ["base"],
    "crs": ["layer"],
    "raster": ["layer", "io"],
    "geotiff": ["raster", "crs"],
    "gdal": ["raster"],
    "open": ["geotiff"],
    "catalog": ["vector"],
    "vector": ["open"],
    "parts": ["catalog"],
    "interpolate": ["layer"],
    "frontend": ["catalog", "interpolate"],
    "cmdkit": ["base"],
    "cli": ["cmdkit"],
    "radio": ["base"],
    "radio/cli": ["cmdkit"],
}
# Those that use these folders don't get what they use.
KEEP_PRIVATE = {"cmdkit"}
# These stand outside libtilealg, and may use all its public headers.
CLIENTS = {"cmdkit", "cli", "radio", "radio/cli"}
# The library exports what these declare, for the command alone.
FOR_THE_COMMAND = {"frontend/frontend.h", "frontend/viewing.h"}

# The folder behind each public header. They are held to that folder's rules.
PUBLIC = {
    "base": "config status",
    "tile": "cell_type kernel labels tile",
    "algebra": "arity combine focal formula local resampling statistics",
    "expr": "expr",
    "flow": "cluster dataflow flow outputs",
    "layer": "calc composite date grid layer reader regrid render terrain time_series zonal",
    "io": "remote",
    "raster": "raster",
    "crs": "crs",
    "geotiff": "geotiff",
    "catalog": "catalog inputs scene stac",
    "vector": "vector",
    "parts": "parts",
    "interpolate": "interpolate",
}
OWNERS = {f"tilealg/{name}.h": folder for folder, names in PUBLIC.items() for name in names.split()}
EXCEPTIONS = {("src/base/each_cpu.h", "tilealg/formula.h")}  # for the target attributes, which users need too

# Other projects' headers, and the only folders that may include them.
LIBRARIES: dict[str, set[str]] = {
    r"x?tiff.*|geo(tiff|_|keys|values).*|libdeflate\.h|zstd.*": {"geotiff"},
    r"archive(_entry)?\.h": {"io"},
    r"isa-l.*": {"geotiff", "io"},
    r"proj.*": {"crs"},
    r"expat.*": {"geotiff", "catalog", "io"},
    r"curl/.*": {"io"},
    r"jansson\.h": {"cmdkit", "io", "catalog", "vector"},
    r"yajl/.*": {"vector"},
    r"png\.h|csv\.h": {"cmdkit"},
    r"pango/.*": {"cmdkit"},
    r"fftw3\.h|fitsio.*|erfam?\.h|casacore/.*": {"radio"},
    r"gdal.*|cpl_.*|ogr_.*": {"gdal"},
    r"microhttpd\.h": {"cli"},
    r"cmocka\.h": set(),
}


def reach(folder: str) -> set[str]:
    return {folder}.union(*({used} if used in KEEP_PRIVATE else reach(used) for used in USES[folder]))


def folder_of(path: pathlib.PurePath) -> str:
    """The deepest listed folder above a path that starts in src/, or "" if there is none."""
    return next((str(parent) for parent in path.parents if str(parent) in USES), "")


def allowed(source: pathlib.Path, folder: str, name: str) -> bool:
    if name.startswith("tilealg/"):
        return folder in CLIENTS or OWNERS.get(name) in reach(folder)
    if folder == "cli" and name in FOR_THE_COMMAND:
        return True
    for start in source.parent, ROOT / "src":
        if (start / name).exists():
            return folder_of((start / name).resolve().relative_to(ROOT / "src")) in reach(folder)
    return all(folder in folders for pattern, folders in LIBRARIES.items() if re.fullmatch(pattern, name))


def faults() -> Iterator[str]:
    sources = {path: folder_of(path.relative_to(ROOT / "src"))
               for path in (ROOT / "src").rglob("*") if path.suffix in (".c", ".h", ".inc", ".cpp")}
    sources |= {path: OWNERS.get(f"tilealg/{path.name}", "")
                for path in (ROOT / "include/tilealg").glob("*.h") if path.name != "tilealg.h"}
    for source, folder in sorted(sources.items()):
        path = str(source.relative_to(ROOT))
        if not folder:
            yield f"{path}: give it a place in the tables of .ci/check_includes.py"
            continue
        for name in re.findall(r'^ *# *(?:include|define TA_TEMPLATE) *["<](.+?)[">]', source.read_text(), re.M):
            if (path, name) not in EXCEPTIONS and not allowed(source, folder, name):
                yield f"{path}: {folder}/ may not include {name}"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
