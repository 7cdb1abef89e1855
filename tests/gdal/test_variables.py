"""Variables of netCDF, Zarr, HDF and GRIB files: naming them, their axes, their place and their times."""
import json
import os
import pathlib

from samples import Case, convert, driver, gdal, main, noise, np, read, write

AXES = {"time": (np.arange(7) * 1.5, "days since 2001-01-01"), "level": (np.array([850., 500]), "hPa"),
        "lat": (np.arange(45) / 2 + 10, "degrees_north"), "lon": (np.arange(38) / 2 + 20, "degrees_east")}
FILL = -99


def cube(path, order="time lat lon", chunks=None, names=("rain", "snow"), axes=AXES):
    """Returns the first variable's values as bands, north up. The others are its multiples."""
    is_zarr, order = path.endswith(".zarr"), order.split()
    file = driver("Zarr" if is_zarr else "netCDF").CreateMultiDimensional(path)
    root, number, dimensions = file.GetRootGroup(), gdal.ExtendedDataType.Create, []
    for name in order:
        values, unit = axes[name]
        dimensions.append(root.CreateDimension(name, None, None, len(values)))
        array = root.CreateMDArray(name, dimensions[-1:], number(gdal.GDT_Float64))
        array.SetUnit(unit), array.Write(values)
        if is_zarr:
            dimensions[-1].SetIndexingVariable(array)
        if name == "time":
            array.CreateAttribute("calendar", [], gdal.ExtendedDataType.CreateString()).Write("noleap")
    cells = noise(*(len(axes[name][0]) for name in order), top=200).astype("int16")
    cells[cells == 5] = FILL
    for times, name in enumerate(names, 1):
        array = root.CreateMDArray(name, dimensions, number(gdal.GDT_Int16), [f"BLOCKSIZE={chunks}"] if chunks else [])
        array.SetNoDataValueDouble(FILL), array.SetScale(times / 4), array.SetOffset(times), array.SetUnit("mm")
        array.CreateAttribute("valid_range", [2], number(gdal.GDT_Int16)).Write([0, 190])
        array.Write(cells)
    values = np.where((cells == FILL) | (cells > 190), np.nan, cells / 4 + 1)
    values = np.moveaxis(values, [order.index("lat"), order.index("lon")], [-2, -1])
    return values.reshape(-1, *values.shape[-2:])[:, ::-1]


def variable(path, cells, chunks, attributes={}, lat=(10, 11), lon=None):
    """Two steps of two or more rows, each of which holds the cells."""
    file = driver("Zarr" if path.endswith(".zarr") else "netCDF").CreateMultiDimensional(path)
    root, dimensions = file.GetRootGroup(), []

    def type_of(values):
        return gdal.ExtendedDataType.Create(gdal.GetDataTypeByName(values.dtype.name))
    for name, values in ("time", [0, 1]), ("lat", lat), ("lon", range(len(cells)) if lon is None else lon):
        values = np.array(values, float)
        dimensions.append(root.CreateDimension(name, None, None, len(values)))
        array = root.CreateMDArray(name, dimensions[-1:], type_of(values))
        array.SetUnit({"lat": "degrees_north", "lon": "degrees_east"}.get(name, "1")), array.Write(values)
        if path.endswith(".zarr"):
            dimensions[-1].SetIndexingVariable(array)
    array = root.CreateMDArray("v", dimensions, type_of(cells), [f"BLOCKSIZE={chunks}"])
    for name, value in attributes.items():
        value = np.array(value)
        setter = {"scale_factor": array.SetScale, "add_offset": array.SetOffset}.get(name)
        (setter or array.CreateAttribute(name, value.shape, type_of(value)).Write)(value.tolist())
    array.Write(np.tile(cells, (2, len(lat), 1)))
    return path


LAYOUTS = ("a.nc", "1,2,2"), ("b.nc", "2,2,2"), ("a.zarr", "1,2,2"), ("a.h5", "1,2,2")


class Variables(Case):
    def info(self, source):
        return json.loads(self.call(f"info {source} --json").stdout)

    def test_axes_in_any_order_and_chunks_of_any_depth(self):
        layouts = [("time lat lon", None), ("time lat lon", "3,10,16"), ("time lon lat", "1,38,45"),
                   ("lat lon time", "20,20,7"), ("time level lat lon", "4,1,45,8")]
        for kind in "nc", "zarr":
            for index, (order, chunks) in enumerate(layouts):
                with self.subTest(kind=kind, order=order, chunks=chunks):
                    wanted = cube(f"{index}.{kind}", order, chunks)
                    self.same(self.compute(f"calc A A={index}.{kind}:rain --threads 3"), wanted)
                    self.has(self.said, "taken as EPSG:4326")
                    self.assertNotIn("HDF5", self.said)
                    about = self.info(f"{index}.{kind}:rain")
                    self.assertEqual((about["crs"], about["transform"]), ("EPSG:4326", [19.75, .5, 0, 32.25, 0, -.5]))
                    self.assertEqual([float(band["items"]["TIME_VALUE"]) for band in about["bands"]],
                                     list(AXES["time"][0].repeat(len(wanted) // 7)))
                    last = about["bands"][-1]
                    self.assertEqual((last["items"]["TIME_UNITS"], last["items"]["TIME_CALENDAR"], last["unit"]),
                                     (AXES["time"][1], "noleap", "mm"))

    def test_naming(self):
        for path in "a.nc", "a.zarr":
            wanted = cube(path)
            self.same(self.compute(f"calc 'B - A' A={path}:rain:3 B={path}:SNOW:3"), wanted[2])
            self.refused(f"info {path}", 2, "several variables", f"{path}:rain", "rain, snow")
            self.refused(f"info {path}:hail", 2, 'no variable "hail"', "rain, snow")
            self.refused(f"info {path}:rain:8", 2, "7 bands")
        wanted = cube("one_20200101.nc", names=["rain"])
        self.same(self.compute("calc A A=one_20200101.nc:2"), wanted[1])
        self.same(self.compute("composite A 'A=one_*.nc:rain:2' --reduce sum"), wanted[1])
        self.refused("info one_20200101.nc:snow", 2, "no variable")
        write("a.tif", [1])
        self.refused("info a.tif:rain:1", 2, "no variables")

    def test_hdf5(self):
        wanted = cube("a.nc", "lat lon")
        os.rename("a.nc", "a.h5")
        self.refused("info a.h5", 2, "rain, snow")
        self.same(self.compute("calc A A=a.h5:rain"), wanted)

    def test_valid_values_are_the_same_in_each_layout(self):
        short, nan = np.int16, np.nan
        cases = [(short([-400, 8, 400]), {"scale_factor": .25, "add_offset": 280., "valid_range": [200., 300.]},
                  [nan, 282, nan]),
                 (short([-3000, 8, 10000]), {"scale_factor": 2. ** -14, "valid_range": [-2000., 10000.]},
                  [nan, 8 / 2 ** 14, 10000 / 2 ** 14]),
                 (short([-1, 0, 101]), {"valid_range": short([0, 100])}, [nan, 0, nan]),
                 (short([-7, -8, 3]), {"_FillValue": short(-7), "missing_value": short(-8)}, [nan, nan, 3]),
                 (np.float32([-1, 0, 5]), {"valid_min": np.float32(0)}, [nan, 0, 5]),
                 (np.float32([1e20, 0, 5]), {"missing_value": 1e20}, [nan, 0, 5])]
        for index, (cells, attributes, wanted) in enumerate(cases):
            for path, chunks in LAYOUTS:
                with self.subTest(path=path, attributes=attributes):
                    variable(f"{index}{path}", cells, chunks, attributes)
                    self.same(self.compute(f"calc 'A * 1.0' A={index}{path}:v:2"), np.array([wanted] * 2))

    def test_every_coordinate_counts(self):
        gaussian = np.degrees(np.arcsin(np.polynomial.legendre.leggauss(94)[0]))
        for path, chunks in LAYOUTS:
            variable(f"gap{path}", np.int16([1, 2]), chunks, lat=np.r_[0:10, 12:50] / 20)
            self.has(self.call(f"info gap{path}").stderr, "warning", "not evenly spaced")
            variable(path, np.int16([1, 2, 3, 4]), chunks, lat=gaussian, lon=[340, 350, 0, 10])
            west, width, _, north, _, height = self.info(path)["transform"]
            np.testing.assert_allclose([west % 360, width, north + height / 2], [335, 10, gaussian[-1]])

    def test_other_axes_get_no_crs(self):
        cube("a.zarr", "lat lon", axes=AXES | {"lon": (np.arange(9.), "km")})
        self.assertIsNone(self.info("a.zarr:rain")["crs"])
        for path in "b.nc", "b.zarr":
            cube(path, "lat lon", axes=AXES | {"lon": (np.arange(9.) ** 2, "degrees_east")})
            self.has(self.call(f"info {path}:rain").stderr, "warning", "not evenly spaced")

    def test_grib(self):
        write("a.tif", noise(20, 30, top=40) + 270, cell=1, at=(0, 50), epsg=4326)
        with open("all.grb2", "wb") as messages:
            for day, number in (1, 0), (1, 6), (2, 0):
                convert("a.tif", "a.grb2", "-of GRIB -co INPUT_UNIT=K -co DISCIPLINE=0 -co PDS_PDTN=0 "
                        f"-co IDS=REF_TIME=1970-01-0{day}T06:00:00Z "
                        f'-co "PDS_TEMPLATE_ASSEMBLED_VALUES=0 {number} 2 0 96 0 0 1 0 103 0 2 255 0 0"')
                messages.write(pathlib.Path("a.grb2").read_bytes())
        self.same(self.compute("calc A A=all.grb2:TMP:2"), read("a.tif"))
        self.assertEqual([(band["unit"], band["items"]["TIME_VALUE"]) for band in self.info("all.grb2:TMP")["bands"]],
                         [("K", "21600"), ("K", "108000")])
        self.assertEqual([band["name"] for band in self.info("all.grb2")["bands"]], ["TMP", "DPT", "TMP"])
        self.refused("info all.grb2:wind", 2, "TMP, DPT")


main()
