"""a band into the next UTM zone, against gdalwarp at the same tolerance"""
from dataclasses import replace

from osgeo import gdal

from race import OUT, Bench, Runner
from report import Report
from runners import GDAL_TILES, calc


def run(bench: Bench) -> Report:
    red = bench.scenes.band("red")
    crs = f"EPSG:{int(gdal.Open(str(red)).GetSpatialRef().GetAuthorityCode(None)) + 1}"
    warped = gdal.Warp("", str(red), format="VRT", dstSRS=crs)
    left, cell, _, top, _, _ = warped.GetGeoTransform()
    bounds = [str(edge) for edge in (left, top - cell * warped.RasterYSize, left + cell * warped.RasterXSize, top)]
    layout = [*GDAL_TILES, "COMPRESS=DEFLATE", "ZLEVEL=1", "PREDICTOR=2"]
    creation = [word for option in layout for word in ("-co", option)]
    report = Report(f"Reprojecting a uint16 band to {crs}", [])
    for method in "nearest", "bilinear":
        ours = calc(bench, "A", {"A": red}, "--crs", crs, "--resolution", str(cell), f"--bounds={','.join(bounds)}",
                    "--resample", method, "--type", "uint16", "--nodata", "0")
        # The scales keep its kernel from widening by the chunk, for a grid that is only turned.
        command = ["gdalwarp", "-t_srs", crs, "-tr", str(cell), str(cell), "-te", *bounds, "-r", method, "-et", "0.001",
                   "-multi", "-wm", "256", "-wo", "NUM_THREADS=ALL_CPUS", "-wo", "XSCALE=1", "-wo", "YSCALE=1",
                   "-wo", "OPTIMIZE_SIZE=YES", *creation, str(red), OUT]
        peer = Runner(f"gdalwarp, {method}", command, needs="gdalwarp", tolerance=method == "bilinear", strays=0.005)
        mine, theirs = results = bench.race(replace(ours, name=f"tilealg calc, {method}"), peer)
        report.results += results
        report.at_least(2, f"Reprojection, {method}: speed over gdalwarp's", theirs.seconds / mine.seconds)
        report.chart(f"Reprojection, {method}", mine, theirs)
    return report
