"""tilealg interpolate --method ked against the full kriging system in numpy; classes as text; repeated places."""
import io
import pathlib
import re
import sys

from harness import X, Y, Case, gdal, main, np, write

HAS_TEXT = sys.argv.pop(1) == "ON"
CALL = "interpolate samples.csv --value v"
DRIFT = "dem use --class use"
NUGGET, PARTIAL_SILL, RANGE = 0.1, 0.9, 90
SHAPES = {"spherical": lambda r: np.where(r < 1, 1 - 1.5 * r + 0.5 * r ** 3, 0),
          "exponential": lambda r: np.exp(-r),
          "gaussian": lambda r: np.exp(-r * r),
          "matern": lambda r: (1 + r) * np.exp(-r),
          "matern --smoothness 0.5": lambda r: np.exp(-r),
          "matern --smoothness 2.5": lambda r: (1 + r + r * r / 3) * np.exp(-r)}
NAMES = np.array(["", "forest", "Meadow, wet", "crop", "2a", "town"])


def variogram(model):
    name, _, more = model.partition(" ")
    return f"--variogram {name}:{NUGGET},{PARTIAL_SILL},{RANGE} {more}"


def save(path, points, named=False):
    """A point is x, y, dem, use and v."""
    rows = (f'{x},{y},{dem},"{NAMES[int(use)] if named else int(use)}",{v}\n' for x, y, dem, use, v in points)
    pathlib.Path(path).write_text("x,y,dem,use,v\n" + "".join(rows))


def load(text):
    return np.genfromtxt(io.StringIO(text), delimiter=",", names=True)


def distances(a, b):
    return np.hypot(a[:, None, 0] - b[:, 0], a[:, None, 1] - b[:, 1])


def drift(points, codes):
    return np.column_stack([points[:, 2], *(points[:, 3] == code for code in codes)])


def krige(samples, target, model="spherical", k=None):
    """The estimate and its variance. A class that no sample has is the mix of theirs, and as uncertain."""
    samples = samples[np.argsort(distances(samples, target[None])[:, 0])[:k]]
    codes, counts = np.unique(samples[:, 3], return_counts=True)
    terms, own = drift(samples, codes), drift(target[None], codes)[0]
    h = distances(samples, np.vstack([samples, target]))
    covariances = PARTIAL_SILL * SHAPES[model](h / RANGE) + NUGGET * (h == 0)
    matrix = np.block([[covariances[:, :-1], terms], [terms.T, np.zeros((len(own),) * 2)]])
    doubt = 0
    if target[3] not in codes:
        own[1:] = counts / len(samples)
        effects = np.linalg.solve(matrix, [*samples[:, 4], *0 * own])[-len(codes):]
        doubt = own[1:] @ (effects - own[1:] @ effects) ** 2
    side = np.concatenate([covariances[:, -1], own])
    weights = np.linalg.solve(matrix, side)
    return weights[:len(samples)] @ samples[:, 4], NUGGET + PARTIAL_SILL - weights @ side + doubt


class Kriging(Case):
    def setUp(self):
        super().setUp()
        random = np.random.default_rng(3)
        self.dem, self.use = random.integers(1000, 1100, (30, 40)), random.integers(1, 4, (30, 40))
        rows, cols = np.divmod(random.choice(1200, 70, replace=False), 40)
        self.use[rows[[5, 51]], cols[[5, 51]]] = 4, 5  # the class of one sample, and one of none
        x, y = X + 10 * (cols + random.random(70)), Y - 10 * (rows + random.random(70))
        dem, use = self.dem[rows, cols], self.use[rows, cols]
        v = dem / 40 + use % 3 + np.sin(cols / 4) + np.cos(rows / 3) + 0.5 * random.random(70)
        self.samples, self.targets = np.split(np.column_stack([x, y, dem, use, v]), [50])
        save("samples.csv", self.samples)
        save("targets.csv", self.targets)

    def at_targets(self, words):
        done = self.call(f"{CALL} --method ked {words} --variance --at targets.csv")
        self.said, rows = done.stderr, load(done.stdout)
        return np.column_stack([rows["estimate"], rows["variance"]])

    def held_out(self, words):
        self.call(f"{CALL} {words} --residuals out.csv --overwrite")
        return load(pathlib.Path("out.csv").read_text())

    def rasters(self):
        write("dem.tif", self.dem)
        write("use.tif", self.use, "uint8")
        return "dem=dem.tif use=use.tif --class use"

    def test_each_model(self):
        for model in SHAPES:
            for k in None, 12:
                np.testing.assert_allclose(self.at_targets(f"{DRIFT} {variogram(model)} --k {k or 'all'}"),
                                           [krige(self.samples, target, model, k) for target in self.targets], 1e-7)

    def test_a_map(self):
        cells = self.compute(f"{CALL} --method ked {self.rasters()} {variogram('spherical')} --variance --type float64")
        for row, col in zip(range(30), range(5, 35)):
            target = np.array([X + 10 * col + 5, Y - 10 * row - 5, self.dem[row, col], self.use[row, col], 0])
            np.testing.assert_allclose(cells[:, row, col], krige(self.samples, target), 1e-7)

    def test_skipping_the_samples_out_of_range_changes_no_bit(self):
        for method in "ked", "kriging":
            words = f"{CALL} --method {method} {self.rasters()} --variogram spherical:0.1,0.9,60 --type float64"
            np.testing.assert_array_equal(np.squeeze(self.compute(words)), self.compute(f"{words} --variance")[0])

    def test_a_fitted_variogram_can_be_given_back(self):
        fitted = self.at_targets(f"{DRIFT} --variogram matern --smoothness 2.5")
        given = re.search("--variogram .*", self.said)[0]
        np.testing.assert_allclose(self.at_targets(f"{DRIFT} {given}"), fitted, 1e-5)

    def test_no_more_neighbours_than_coefficients(self):
        self.refused(f"{CALL} --method ked {DRIFT} --k 2 --validate", 1, "at least 2 coefficients")
        self.has(self.call(f"{CALL} {DRIFT} --k 2 --validate").stderr, "ked is left out")

    def test_validation(self):
        for side, k in (0, None), (150, None), (0, 15):
            groups = np.floor(self.samples[:, :2] / side) if side else self.samples[:, :2]
            got = self.held_out(f"--method ked {DRIFT} {variogram('spherical')} --k {k or 'all'}"
                                + f" --blocks {side}" * (side > 0))
            wanted = [krige(self.samples[(groups != group).any(axis=1)], sample, k=k)[0]
                      for sample, group in zip(self.samples, groups)]
            np.testing.assert_allclose(got["estimate"], wanted, 1e-7)

    def test_covariates_that_repeat_others_change_nothing(self):
        words = f"{self.rasters()} {variogram('spherical')}"
        write("feet.tif", self.dem * 3 + 7)
        write("flat.tif", self.dem * 0 + 0.1)
        more = self.at_targets(f"{words} feet=feet.tif flat=flat.tif")
        np.testing.assert_allclose(more, self.at_targets(words), 1e-9)

    def test_the_fit_is_the_least_squares_of_the_residuals(self):
        terms, h = drift(self.samples, [1, 2, 3, 4]), distances(self.samples, self.samples)
        residuals = self.samples[:, 4] - terms @ np.linalg.lstsq(terms, self.samples[:, 4], rcond=None)[0]
        lag = np.where(h > 0, h // (np.hypot(*np.ptp(self.samples[:, :2], axis=0)) / 3 / 15), -1)
        pairs, mean_h, gamma = np.transpose([
            ((lag == i).sum(), h[lag == i].mean(), ((residuals[:, None] - residuals)[lag == i] ** 2).mean() / 2)
            for i in range(15) if (lag == i).any()])

        def misfit(model, nugget, partial_sill, reach):
            return pairs / mean_h ** 2 @ (nugget + partial_sill * (1 - SHAPES[model](mean_h / reach)) - gamma) ** 2

        for model in SHAPES:
            self.at_targets(f"{DRIFT} --variogram {model}")
            fitted = np.array(re.search(r"--variogram \w+:(\S*)", self.said)[1].split(","), float)
            for step in np.vstack([np.eye(3), -np.eye(3)])[[0, 1, 3, 4, 5]]:  # the range may be at its limit
                self.assertLessEqual(misfit(model, *fitted), misfit(model, *fitted * (1 + step / 100)), model)

    def test_classes_as_text(self):
        words = f"{DRIFT} {variogram('spherical')}"
        wanted, scores = self.at_targets(words), self.call(f"{CALL} {DRIFT} --validate").stdout
        save("samples.csv", self.samples, named=True)
        self.refused(f"{CALL} dem use --validate", 1, "row 2", "add --class use")
        save("targets.csv", self.targets, named=True)
        np.testing.assert_allclose(self.at_targets(words), wanted, 1e-9)
        self.has(self.said, "use has 4 classes: 2a, crop, forest, Meadow, wet", "class of 1 point in use: row 3")
        self.assertEqual(self.said.count("warning"), 1)
        self.assertEqual(self.call(f"{CALL} {DRIFT} --validate").stdout, scores)
        with open("samples.csv", "a") as file:
            file.write(f"{X},{Y},1000,Forest,26\n{X + 1},{Y},1000,NA,26\n")
        self.has(self.call(f"{CALL} {DRIFT} --validate").stderr, 'warning: use: "Forest" and "forest"',
                 "1 sample with no use: row 53")
        with open("samples.csv", "a") as file:
            file.write(f'{X + 2},{Y},1000,crop.,26\n{X + 3},{Y},1000,"Meadow,wet",26\n')
        self.has(self.call(f"{CALL} {DRIFT} --validate").stderr, '"crop" and "crop."', '"Meadow, wet" and "Meadow,wet"')

    def test_text_meets_a_raster_by_its_names(self):
        words = f"{CALL} --method ked {self.rasters()} {variogram('spherical')}"
        wanted = self.compute(words)
        save("samples.csv", self.samples, named=True)
        self.refused(f"{words} -o new.tif", 1, "row 2", "names for its codes")
        for names in NAMES, NAMES[:4]:
            categories = "".join(f"<Category>{name}</Category>" for name in names)
            pathlib.Path("use.tif.aux.xml").write_text(
                f'<PAMDataset><PAMRasterBand band="1"><CategoryNames>{categories}</CategoryNames></PAMRasterBand>'
                "</PAMDataset>")
            if len(names) == len(NAMES):
                self.same(self.compute(words), wanted, 0)
        self.refused(f"{words} -o new.tif", 1, "row 7", '"2a"', "the raster's classes: crop, forest")

    def test_only_methods_that_use_a_covariate_say_so(self):
        for method, uses in ("kriging", False), ("idw", False), ("ked", True):
            said = self.call(f"{CALL} --method {method} {self.rasters()} --validate").stderr
            self.assertEqual(("comes from its column" in said, "uses no covariates" in said), (uses, not uses))

    def test_a_repeated_sample_does_not_predict_itself(self):
        words = f"{DRIFT} {variogram('spherical')} --k all"
        once = self.held_out(words)
        save("samples.csv", np.vstack([self.samples] * 2))
        twice = self.held_out(words)
        for method in "mean", "idw", "kriging":
            np.testing.assert_allclose(twice[f"{method}_estimate"], np.tile(once[f"{method}_estimate"], 2), 1e-9)
        np.testing.assert_allclose(twice["ked_estimate"], np.tile(once["ked_estimate"], 2), 1e-6)
        gaps = distances(self.samples, self.samples) + 1e9 * np.eye(50)
        np.testing.assert_array_equal(self.held_out(f"--method gwr {DRIFT} --k 2")["estimate"],
                                      np.tile(self.samples[gaps.argmin(axis=1), 4], 2))
        save("samples.csv", self.samples[[0, 0, 0]])
        self.refused(f"{CALL} --method idw --validate", 1, "at one place")

    def test_the_picture_shows_the_model(self):
        if not HAS_TEXT:
            self.skipTest("built without text in pictures")
        self.call(f"{CALL} --method ked {DRIFT} --variogram spherical:0.3,0.9,90 --variogram-picture v.png")
        red, _, blue = gdal.Open("v.png").ReadAsArray()[:3].astype(int)
        axis = np.flatnonzero((red + blue < 200).mean(axis=1) > 0.7)[-1]
        left = np.flatnonzero((red + blue < 200).mean(axis=0) > 0.5)[0]
        top = np.flatnonzero((red + blue)[:axis, left] > 400)[-1]  # of the other axis, below the key
        heights = axis - top - np.nonzero((red - blue > 150)[top:])[0]
        self.assertAlmostEqual(heights.min() / heights.max(), 0.3 / 1.2, delta=0.02)
        self.assertGreater((blue - red > 150)[top:].sum(), 15 * 10)  # the dots
        self.refused(f"{CALL} --validate --variogram-picture new.png", 2, "kriging or ked")
        self.refused(f"{CALL} --method kriging --variogram-picture v.png", 1, "--overwrite")

    def test_wrong_calls(self):
        self.refused(f"{CALL} --method ked --validate", 2, "there are none")
        self.refused(f"{CALL} --method kriging --variogram matern --smoothness 1 --validate", 2, "0.5, 1.5 or 2.5")
        self.refused(f"{CALL} --method kriging --smoothness 1.5 --validate", 2, "only the variogram model matern")
        self.refused(f"{CALL} --method ked x y --class x --validate", 1, "too few samples for ked")
        self.has(self.call(f"{CALL} x y --class x --validate").stderr, "ked is left out")
        self.at_targets(f"{DRIFT} --variogram gaussian:0,1,500")
        self.has(self.said, "warning", "no nugget")


main()
