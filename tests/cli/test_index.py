"""index, and scenes as inputs."""
import re

from harness import ND, Case, band_names, main, np, sentinel2, write

ROLES = "blue", "green", "red", "rededge1", "nir", "swir1", "swir2"


def nd(a, b):
    return (a - b) / (a + b)


def catalogue(B, G, R, RE1, N, S1, S2):
    return {"NDVI": nd(N, R), "EVI": 2.5 * (N - R) / (N + 6 * R - 7.5 * B + 1),
            "EVI2": 2.5 * (N - R) / (N + 2.4 * R + 1),
            "SAVI": 1.5 * (N - R) / (N + R + 0.5), "MSAVI": (2 * N + 1 - np.sqrt((2 * N + 1)**2 - 8 * (N - R))) / 2,
            "OSAVI": (N - R) / (N + R + 0.16), "GNDVI": nd(N, G), "NDRE": nd(N, RE1), "NDWI": nd(G, N),
            "MNDWI": nd(G, S1), "NDMI": nd(N, S1), "NBR": nd(N, S2), "NDSI": nd(G, S1), "NDBI": nd(S1, N),
            "BSI": nd(S1 + R, N + B)}


class Index(Case):
    def setUp(self):
        super().setUp()
        self.cells = np.random.default_rng(1).uniform(0.01, 0.15, (7, 5, 6))
        write("all.tif", self.cells, "float64")
        self.roles = " ".join(f"{role}=all.tif:{number}" for number, role in enumerate(ROLES, 1))

    def test_the_catalogue(self):
        wanted = catalogue(*self.cells)
        self.same(self.compute(f"index {','.join(wanted).lower()} {self.roles}"), list(wanted.values()))
        self.assertEqual(band_names("out.tif"), list(wanted))
        self.assertCountEqual(re.findall(r"^\w+", self.call("index --list").stdout, re.M), wanted)

    def test_constants(self):
        red, nir = self.cells[2], self.cells[4]
        self.same(self.compute(f"index SAVI,EVI {self.roles} --set SAVI.L=0.25"),
                  [1.25 * (nir - red) / (nir + red + 0.25), catalogue(*self.cells)["EVI"]])
        self.refused(f"index NDVI {self.roles} --set L=1 -o new.tif", 2, "--set L")

    def test_wrong_calls(self):
        self.refused(f"index NVDI {self.roles} -o out.tif", 2, "did you mean NDVI")
        self.refused("index NDVI red=all.tif:3 -o out.tif", 2, "nir")
        self.refused(f"index {self.roles} -o out.tif", 2, "index must come first")
        self.compute(f"index NDVI {self.roles} --type int16")
        self.has(self.said, "--pack")

    def test_scenes(self):
        truth = sentinel2("s", 1, offset=0)
        red, nir = truth["B04"], truth["B08"]
        self.same(self.compute("index NDVI --scene s"), nd(nir, red))
        self.has(self.said, "assuming an offset of 0", "--mask clear")
        self.same(self.compute("index NDVI --scene s --sensor sentinel2 --offset -0.1 --mask clear"),
                  np.where(truth["clear"], nd(nir - 0.1, red - 0.1), ND))
        self.same(self.compute("calc a.B04-b.red --scene a=s --scene b=s --offset b=-0.1"), red * 0 + 0.1)
        self.same(self.compute("calc red --scene s --raw"), red * 1e4)
        self.same(self.compute("calc red --scene s --input-nodata none --input-scale red=1"), np.nan_to_num(red) * 1e4)
        self.same(self.compute("calc red --scene s --mask clear --set 'clear=nir > 0.3'"), np.where(nir > 0.3, red, ND))
        self.same(self.compute("index NDVI --scene s nir=s/B8A.tif --input-nodata nir=0 --input-scale nir=1e-4"),
                  nd(truth["B8A"], red))
        self.refused("index NDVI --scene s --scene s -o new.tif", 2, "prefix")
        self.refused("index NDVI --scene s --offset b=0 -o new.tif", 2, '"b"')


main()
