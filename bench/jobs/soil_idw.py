"""inverse distance from 1,023 samples, against gstat, scipy and gdal_grid"""
from osgeo import gdal

from race import OUT, Bench, Runner, fastest
from report import Report
from soil import gstat, ours, scipy, survey


def run(bench: Bench) -> Report:
    folder = survey(bench, 1e6)
    dem = gdal.Open(str(folder / "dem.tif"))
    (left, cell, _, top, _, _), side = dem.GetGeoTransform(), dem.RasterXSize
    points = ("<OGRVRTDataSource><OGRVRTLayer name='samples'>"
              f"<SrcDataSource>{folder}/samples.csv</SrcDataSource>"
              "<GeometryField encoding='PointFromColumns' x='x' y='y' z='carbon'/></OGRVRTLayer></OGRVRTDataSource>")

    def gdal_grid(name: str, fast: str) -> Runner:
        return Runner(name, ["gdal_grid", "-q", "--config", "GDAL_USE_AVX", fast, "--config", "GDAL_USE_SSE", fast,
                             "-a", "invdist", "-ot", "Float32", "-outsize", side, side, "-txe", left,
                             left + side * cell, "-tye", top, top - side * cell, points, OUT],
                      needs="gdal_grid", threads=1, compared=fast == "NO", tolerance=1e-4)

    command, in_r, in_python, exact, _ = results = bench.race(
        ours(bench, folder, "idw"), gstat(folder, "idw"), scipy(folder, "idw"),
        gdal_grid("gdal_grid in float64", "NO"), gdal_grid("gdal_grid with 12-bit reciprocals", "YES"))
    report = Report("IDW from 1,023 samples, on one thread", results)
    report.at_least(5, "IDW: speed over gstat's", in_r.seconds / command.seconds)
    report.at_least(5, "IDW: speed over the fastest exact peer's",
                    fastest([in_r, in_python, exact]) / command.seconds)
    report.chart("IDW", command, *results[1:])
    return report
