"""tilealg interpolate on two soil surveys: gstat's values, and the table of errors in docs/interpolation.md."""
import os
import re
import sys

from harness import ROOT, SKIPPED, Case, describe, main, np

if not os.environ.get("TILEALG_TEST_DATA"):
    print("This test needs TILEALG_TEST_DATA.")
    sys.exit(SKIPPED)
MEUSE, EBERG = (os.path.abspath(os.environ["TILEALG_TEST_DATA"]) + f"/soil-{name}" for name in ("meuse", "ebergoetzen"))
ZINC = f"interpolate {MEUSE}/samples.csv --value zinc"
COLUMNS = "dist ffreq soil --class ffreq,soil"
RASTERS = f"dist={MEUSE}/dist.tif ffreq={MEUSE}/ffreq.tif soil={MEUSE}/soil.tif --class ffreq,soil"
VARIOGRAM = "--variogram spherical:0.05066243,0.59060780,897.0209"
SAND = f"interpolate {EBERG}/samples.csv --value sand dem slope twi landuse --class landuse"


def load(path):
    return np.genfromtxt(path, delimiter=",", names=True)


def close(got, wanted, digits=None):
    np.testing.assert_allclose(got, wanted, *((0, 0.50001 * 10 ** -digits) if digits else (1e-6, 0)))


class Surveys(Case):
    def held_out(self, words):
        self.call(f"{words} --residuals out.csv --overwrite")
        rows = load("out.csv")
        return rows["estimate"], np.nanmean(rows["residual"] ** 2) ** 0.5

    def test_maps_are_gstats(self):
        wanted = load(f"{MEUSE}/ref_gstat_grid.csv")
        idw, = self.compute(f"{ZINC} --method idw dist={MEUSE}/dist.tif --type float64")
        zinc, variance = self.compute(f"{ZINC} --method kriging --log --variance {VARIOGRAM} {RASTERS} --type float64")
        left, side, _, top, _, _ = describe("out.tif")["geoTransform"]
        cells = ((top - wanted["y"]) // side).astype(int), ((wanted["x"] - left) // side).astype(int)
        for got, name in (idw, "idw_zinc"), (np.log(zinc), "ok_logzinc"), (variance, "ok_var"):
            self.assertEqual(np.isfinite(got).sum(), 3103)
            close(got[cells], wanted[name])

    def test_leaving_one_out_is_gstats(self):
        wanted = load(f"{MEUSE}/ref_gstat_loo.csv")
        close(self.held_out(f"{ZINC} --log --method idw")[0], wanted["idw_logzinc"])
        close(self.held_out(f"{ZINC} --log --method kriging {VARIOGRAM}")[0], wanted["ok_logzinc"])
        om = f"interpolate {MEUSE}/samples.csv --value om --method"
        close(self.held_out(f"{om} idw")[1], 2.7998804)
        close(self.held_out(f"{om} kriging --variogram spherical:4.371,8.402,845")[1], 2.4158800, 4)

    def test_regression_kriging_is_gstats(self):
        """The values are those of gstat 2.1's krige() and krige.cv() with log(zinc) ~ dist + ffreq + soil."""
        ked = f"{ZINC} --log --method ked {COLUMNS}"
        with open("at.csv", "w") as file:
            file.write("x,y,dist,ffreq,soil\n181180,333740,0,1,1\n179220,329620,0,2,1\n")
        for model, wanted in {
                "spherical:0.05,0.14,750": [6.842050842, 0.134073506, 6.516863231, 0.122508716],
                "exponential:0.05,0.14,290": [6.797015854, 0.151863530, 6.448324105, 0.139841426],
                "gaussian:0.05,0.14,245": [6.818974367, 0.146304284, 6.457154066, 0.117670395],
                "matern:0.05,0.14,140": [6.815991376, 0.140253795, 6.496667159, 0.119280183],
                "matern:0.05,0.14,100 --smoothness 2.5": [6.820074770, 0.138686371, 6.499330931, 0.115843741]}.items():
            self.call(f"{ked} --variogram {model} --variance --at at.csv -o out.csv --overwrite")
            rows = load("out.csv")
            close(np.column_stack([np.log(rows["estimate"]), rows["variance"]]).ravel(), wanted, 9)
        estimates, rmse = self.held_out(f"{ked} --variogram spherical:0.05,0.14,750")
        close([*estimates[:3], rmse], [6.86655946, 6.75664593, 6.39576251, 0.32677853], 8)
        close(self.held_out(ked)[1], 0.32570, 5)  # each with its own fit of the exponential model

    def test_laswr_on_the_meuse(self):
        for k, rmse in (16, 0.420224), (32, 0.412564), (64, 0.408049), (128, 0.400470):
            estimates, got = self.held_out(f"{ZINC} --log --method laswr {COLUMNS} --k {k}")
            close(got, rmse, 6)
        close(estimates[:3], [6.877864, 6.834233, 6.518344], 6)
        cells = np.log(self.compute(f"{ZINC} --log --method laswr {RASTERS} --type float64"))
        close([np.nanmin(cells), np.nanmean(cells), np.nanmax(cells)], [4.727388, 5.677993, 6.884380], 6)
        from_rasters = f"a={MEUSE}/dist.tif b={MEUSE}/ffreq.tif c={MEUSE}/soil.tif --class b,c"
        close(self.held_out(f"{ZINC} --log --method laswr --k 128 {from_rasters}")[1], 0.397926, 6)

    def test_the_table_of_errors(self):
        calls = {"ln zinc": f"{ZINC} --log {COLUMNS}", "sand": SAND,
                 "sand, with geology": f"{SAND} geology --class geology",
                 "organic matter": f"interpolate {MEUSE}/samples.csv --value om {COLUMNS}"}
        page = (ROOT / "docs/interpolation.md").read_text().replace("**", "")
        rows = re.findall(r"^\| ([\w ,]+) \| (one|\d km) \| (.*) \|$", page, re.M)
        self.assertEqual(len(rows), 8)
        for name, left_out, cells in rows:
            how = "--validate" if left_out == "one" else f"--blocks {left_out[0]}000"
            lines = [line.split() for line in self.call(f"{calls[name]} {how}").stdout.splitlines()[1:]]
            got = [f"{float(rmse):#.4g}" + f" ({k})" * (k != "all") for _, k, rmse, *_ in lines]
            self.assertEqual(got, cells.split(" | "), (name, left_out))


main()
