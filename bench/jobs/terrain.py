"""slope and hillshade, against gdaldem"""
from dataclasses import replace

from osgeo import gdal

from race import OUT, Bench, Runner
from report import Report
from runners import GDAL_DEFLATE, GDAL_TILES, tilealg
from scenes import WRITING, translate


def run(bench: Bench) -> Report:
    dem = bench.scenes.derived / "dem.tif"
    if not dem.exists():
        # A band, shrunk and smoothly enlarged again, makes hills.
        size = bench.scenes.size
        coarse = gdal.Translate("", str(bench.scenes.band("nir")), format="MEM", width=size // 32, height=size // 32,
                                resampleAlg="average", outputType=gdal.GDT_Float32, scaleParams=[[0, 10000, 0, 1000]])
        creation = " ".join(f"-co {option}" for option in [*GDAL_TILES[:3], *GDAL_DEFLATE])
        translate(coarse, dem, f"{WRITING} {creation} -outsize {size} {size} -r cubic")
    report = Report("Slope and hillshade of float32 heights", [])
    for name, predictor, tolerance in ("slope", 3, 0.002), ("hillshade", 2, 1):
        layout = [*GDAL_TILES, *GDAL_DEFLATE[:2], f"PREDICTOR={predictor}"]
        command = ["gdaldem", name, str(dem), OUT, "-q", "-compute_edges",
                   *(word for option in layout for word in ("-co", option))]
        ours, theirs = results = bench.race(replace(tilealg(bench, "terrain", name, dem), name=f"tilealg, {name}"),
                                            Runner(f"gdaldem {name}", command, needs="gdaldem", tolerance=tolerance))
        report.results += results
        report.at_least(3, f"{name.capitalize()}: speed over gdaldem's", theirs.seconds / ours.seconds)
        report.chart(name.capitalize(), ours, theirs)
    return report
