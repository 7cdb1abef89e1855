"""Files that GDAL writes in other formats give the cells and labels of the same data as GeoTIFF."""
import json
import os
import pathlib
import shutil
import zipfile

from samples import LOSSLESS, Case, convert, gdal, main, noise, np, read, write
from PIL import Image

# Newer GDALs put all bands in one array, whose chunks then have three sizes.
ZARR = "-of Zarr -co COMPRESS=ZLIB -co BLOCKSIZE=100,90" + " -co SINGLE_ARRAY=NO" * (int(gdal.VersionInfo()) >= 3080000)
FORMATS = {
    "a.jp2": LOSSLESS + " -co BLOCKXSIZE=256 -co BLOCKYSIZE=256", "a.vrt": "", "a.nc": "", "a.img": "-of HFA",
    "four.nc": "-co FORMAT=NC4 -co COMPRESS=DEFLATE", "a.zarr": ZARR,
    "a.png": "-b 1", "a.dat": "-of ENVI -co INTERLEAVE=BIP"}


def vrt(*bands):
    """Each band is its type, its NoData value and its source."""
    text = "".join(f'<VRTRasterBand dataType="{kind}"><NoDataValue>{nodata}</NoDataValue><SimpleSource><SourceFilename>'
                   f'{source}</SourceFilename></SimpleSource></VRTRasterBand>' for kind, nodata, source in bands)
    pathlib.Path("made.vrt").write_text(f'<VRTDataset rasterXSize="3" rasterYSize="1">{text}</VRTDataset>')
    return "made.vrt"


class Formats(Case):
    def info(self, path):
        return json.loads(self.call(f"info {path} --json").stdout)

    def test_cells_markers_scaling_and_place(self):
        write("a.tif", noise(3, 1100, 610), "uint16", nodata=7, scaling=(0.5, -3))
        wanted, place = read("a.tif"), self.info("a.tif")
        for path, options in FORMATS.items():
            with self.subTest(path):
                self.same(self.compute(f"calc A A={convert('a.tif', path, options)} --threads 3 -q"),
                          wanted[0] if path == "a.png" else wanted)
                self.assertEqual(self.said, "")
                got = self.info("out.tif")
                self.assertEqual((got["crs"], got["transform"]), (place["crs"], place["transform"]))

    def test_formats_of_one_band(self):
        write("a.tif", noise(70, 60), "int16", nodata=7)
        for path, options in {"a.hdf": "-of HDF4Image", "a.asc": "", "a.grb2": "-of GRIB", "a.gpkg": ""}.items():
            with self.subTest(path):
                self.same(self.compute(f"calc A A={convert('a.tif', path, options)}"), read("a.tif"))

    def test_each_type(self):
        for dtype in "uint8", "int32", "uint32", "int64", "float32", "float64":
            write("a.tif", [1, 2, 255], dtype, nodata=2)
            band = self.info(convert("a.tif", "a.vrt"))["bands"][0]
            self.assertEqual((band["type"], band["nodata"]), (dtype, 2))

    def test_signed_bytes(self):
        cells = np.array([[1, -1, -128]] * 2, "int8")
        if hasattr(gdal, "GDT_Int8"):
            write("a.tif", cells, "int8")
        else:  # Before 3.7, GDAL had only unsigned bytes, with a mark.
            write("a.tif", cells.view("uint8"), "uint8", options=["PIXELTYPE=SIGNEDBYTE"])
        for path in "a.img", "a.nc":
            with self.subTest(path):
                self.same(self.compute(f"calc A A={convert('a.tif', path)}"), cells)

    def test_bands_of_other_types_and_markers(self):
        write("a.tif", [1, 2, 3], "uint8")
        write("b.tif", [0.1, 2, 0.5])
        write("c.tif", [2**30 + 1, 2, -5], "int32")
        path = vrt(("Byte", 2, "a.tif"), ("Float32", 0.1, "b.tif"), ("Int32", -5, "c.tif"))
        self.same(self.compute(f"calc A A={path} --type float64"),
                  [[[1, np.nan, 3]], [[np.nan, 2, 0.5]], [[2**30 + 1, 2, np.nan]]])

    def test_masks_and_alpha(self):
        cells = noise(4, 40, 30, top=256)
        cells[3] = np.where(cells[3] < 99, 0, 255)
        write("a.tif", cells, "uint8")
        for path, options in {"a.png": "", "a.vrt": "-b 1 -b 2 -mask 4", "a.jp2": LOSSLESS}.items():
            convert("a.tif", path, options)
            self.same(self.compute(f"calc A A={path}:2"), np.where(cells[3], cells[1], np.nan))

    def test_labels(self):
        write("a.tif", [0, 1, 1], "uint8", names=["cover"])
        file = gdal.Open("a.tif", gdal.GA_Update)
        band, colors, table = file.GetRasterBand(1), gdal.ColorTable(), gdal.RasterAttributeTable()
        colors.SetColorEntry(1, (1, 2, 3))
        table.CreateColumn("name", gdal.GFT_String, gdal.GFU_Name)
        table.SetValueAsString(0, 0, "sea")
        band.SetColorTable(colors), band.SetDefaultRAT(table), band.SetCategoryNames(["sea", "land"])
        band.SetUnitType("m"), band.SetMetadataItem("source", "survey")
        del band, file
        self.assertEqual(self.info(convert("a.tif", "a.vrt") + ":cover")["bands"], self.info("a.tif")["bands"])

    def test_pictures_come_from_overviews(self):
        write("a.tif", noise(1024, 1024), "uint16")
        convert("a.tif", "a.jp2", LOSSLESS)
        layout = self.info("a.jp2")["layout"]
        self.assertEqual((layout["format"], layout["overviews"] > 1), ("JPEG 2000", True))
        self.same(self.compute("calc A A=a.jp2 --resolution 40 --from-overviews"),
                  gdal.OpenEx("a.jp2", open_options=["OVERVIEW_LEVEL=1"]).ReadAsArray())
        self.call("render a.jp2 -o a.png")

    def test_mosaics_warps_and_grids(self):
        write("in/a.tif", noise(600, 600), "int16", nodata=7)
        write("in/b.tif", noise(600, 600), "int16", nodata=7, at=(507000, 3999000))
        gdal.BuildVRT("in/both.vrt", ["in/a.tif", convert("in/b.tif", "in/b.jp2", LOSSLESS)]).FlushCache()
        convert("in/b.tif", "in/b.nc")
        gdal.Warp("warped.vrt", "in/both.vrt", options="-t_srs EPSG:4326 -et 0 -wo NUM_THREADS=2").FlushCache()
        for path in "in/both.vrt", "warped.vrt":
            self.same(self.compute(f"calc A A={path} --threads 4"), read(path))
        self.same(self.compute("calc A A=in/both.vrt --like in/b.nc"), read("in/b.tif"))
        self.assertEqual(*(self.call(f"zonal A A=in/b.tif --zones in/b.{kind}").stdout for kind in ("tif", "nc")))

    def test_a_member_of_an_archive(self):
        write("a.tif", noise(50, 50), "uint16")
        with zipfile.ZipFile("a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(convert("a.tif", "a.jp2", LOSSLESS))
        self.same(self.compute("calc A A=/vsizip/a.zip/a.jp2"), read("a.tif"))
        self.refused("info /vsizip/a.zip/b.jp2", 1, "b.jp2", "no such file")

    def test_a_tiff_that_only_gdal_reads(self):
        image_depth, cells = 32997, noise(9, 9, top=256).astype("uint8")
        Image.fromarray(cells).save("a.tif", tiffinfo={image_depth: 2})
        self.same(self.compute("calc A A=a.tif"), cells)
        self.has(self.said, "as GDAL reads it", "ImageDepth")


class Faults(Case):
    def test_truncated_files(self):
        write("a.tif", noise(600, 600), "uint16")
        more = {"a.grb2": "-of GRIB", "a.jpg": "-ot Byte", "a.bil": "-of EHdr", "a.hdf": "-of HDF4Image", "a.asc": ""}
        for path, options in (FORMATS | more).items():
            cut = {"a.zarr": "a.zarr/a/1.1"}.get(path, path)
            with self.subTest(path):
                convert(convert("a.tif", path, options), "over.vrt")
                os.truncate(cut, os.path.getsize(cut) * 9 // 10)
                for name in {path, path if path == "a.vrt" else "over.vrt"}:
                    self.refused(f"calc A A={name} -o out.tif", 1, name)

    def test_short_files_that_gdal_would_fill(self):
        write("a.tif", noise(20, 30))
        os.truncate(convert("a.tif", "a.map", "-of PCRaster -ot Float32"), os.path.getsize("a.map") - 1)
        self.refused("info a.map", 1, "a.map", "truncated")
        with open("raw.vrt", "w") as text:
            text.write('<VRTDataset rasterXSize="30" rasterYSize="20"><VRTRasterBand dataType="Int16" band="1" '
                       'subClass="VRTRawRasterBand"><SourceFilename>a.raw</SourceFilename>'
                       '</VRTRasterBand></VRTDataset>')
        noise(20, 30).astype("int16").tofile("a.raw")
        self.same(self.compute("calc A A=raw.vrt"), read("a.tif"))
        os.truncate("a.raw", 1199)
        self.refused("info raw.vrt", 1, "a.raw", "truncated")

    def test_a_classic_netcdf_file_lacks_one_byte(self):
        write("a.tif", noise(2, 9, 9))
        for kind in "NC", "NC2":
            os.truncate(convert("a.tif", "a.nc", f"-co FORMAT={kind}"), os.path.getsize("a.nc") - 1)
            self.refused("info a.nc", 1, "a.nc", "truncated")

    def test_missing_sources(self):
        write("a.tif", [[1, 2, 3]] * 2)
        convert(convert("a.tif", "inner.vrt"), "b.nc")
        os.remove("a.tif")
        for source in "a.tif", "inner.vrt", 'NETCDF:"b.nc":rain', "made.vrt":
            named = source.replace("inner.vrt", "a.tif")
            self.refused(f"calc A A={vrt(('Byte', 0, source))} -o out.tif", 1, "made.vrt", named)

    def test_a_vrt_never_runs_code(self):
        pathlib.Path("a.vrt").write_text(
            '<VRTDataset rasterXSize="1" rasterYSize="1"><VRTRasterBand subClass="VRTDerivedRasterBand">'
            '<PixelFunctionType>f</PixelFunctionType><PixelFunctionLanguage>Python</PixelFunctionLanguage>'
            '<PixelFunctionCode>def f(*a, **k): open("ran", "w")</PixelFunctionCode></VRTRasterBand></VRTDataset>')
        self.refused("info a.vrt --stats", 1, "never run", env=os.environ | {"GDAL_VRT_ENABLE_PYTHON": "YES"})

    def test_what_is_no_raster(self):
        pathlib.Path("a.nc").write_text("hello")
        os.mkdir("folder")
        self.refused("info a.nc", 1, "a.nc")
        self.refused("info folder", 1, "a directory")


class Loading(Case):
    def test_only_other_formats_load_it(self):
        write("a.tif", [1])
        for path, loads in ("a.tif", False), (convert("a.tif", "a.vrt"), True):
            said = self.call(f"info {path}", env=os.environ | {"LD_DEBUG": "files"}).stderr
            self.assertEqual("libgdal" in said, loads)

    def test_a_missing_plugin_is_named(self):
        write("a.tif", [1], "uint8")
        build = pathlib.Path(shutil.which("tilealg")).parents[1]
        shutil.copy(next(build.glob("lib*/**/tilealg-gdal.so")), ".")
        for name, kind in ("a.vrt", "VRT"), ("a.jp2", "JPEG 2000"):
            with self.subTest(name):
                info = f"info {convert('a.tif', name)}"
                for path, words in ("/nowhere/tilealg-gdal.so", "install"), ("./tilealg-gdal.so", "absolute"):
                    self.refused(info, 1, kind, "GDAL plug-in", words, env=os.environ | {"TILEALG_PLUGIN": path})
                self.call(info, env=os.environ | {"TILEALG_PLUGIN": os.path.abspath("tilealg-gdal.so")})


main()
