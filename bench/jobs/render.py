"""a picture of 256 pixels from a COG, against GDAL and against reading every cell"""
from race import OUT, Bench, Runner
from report import Report


def run(bench: Bench) -> Report:
    cog = bench.scenes.variant("nir", "cog.tif", "-of COG -co COMPRESS=DEFLATE -co RESAMPLING=AVERAGE")

    def render(name: str, *options: str) -> Runner:
        return Runner(name, [bench.build / "bin/tilealg", "render", cog, "--size", 256, "--ramp", "gray",
                             "--range", "0,0.6", *options, "-o", OUT], compared=False)

    ours, peer, full = results = bench.race(
        render("tilealg render"),
        Runner("gdal_translate", ["gdal_translate", "-of", "PNG", "-ot", "Byte", "-scale", 0, 6000, "-outsize", 256, 0,
                                  "-r", "average", cog, OUT], needs="gdal_translate", compared=False),
        render("with --full-resolution", "--full-resolution"))
    report = Report("A picture of 256 pixels from a COG", results)
    report.at_least(1, "A small picture of a COG: speed over gdal_translate's", peer.seconds / ours.seconds)
    report.at_least(5, "A small picture of a COG: speed over reading every cell", full.seconds / ours.seconds)
    return report
