"""The input files. Each is made when a job first asks for it, and kept for later runs."""
import pathlib
import shutil
import subprocess
import sys
from typing import Any

import numpy as np
from osgeo import gdal, gdal_array

gdal.UseExceptions()

# As the public Sentinel-2 COGs are laid out.
SENTINEL = "-co TILED=YES -co BLOCKXSIZE=1024 -co BLOCKYSIZE=1024 -co COMPRESS=DEFLATE -co PREDICTOR=2"
PAINTED_SIDE = 2000
WRITING = "-of GTiff -co NUM_THREADS=ALL_CPUS -co BIGTIFF=IF_SAFER"


def quick_tiles(side: int, predictor: int) -> str:
    return (f"-co TILED=YES -co BLOCKXSIZE={side} -co BLOCKYSIZE={side} -co COMPRESS=DEFLATE -co ZLEVEL=1 "
            f"-co PREDICTOR={predictor}")


def translate(source: Any, target: pathlib.Path, options: str, quiet: bool = False) -> None:
    if not quiet:
        print(f"making {target.name}", file=sys.stderr)
    partial = target.with_name("partial")
    gdal.Translate(str(partial), source, options=options)
    partial.rename(target)


class Scenes:
    """Files named dNN_BAND.tif, of uint16 with NoData 0: those in `given`, or else generated ones."""

    def __init__(self, work: pathlib.Path, generator: pathlib.Path, size: int, given: pathlib.Path | None):
        self.generator, self.size, self.given = generator, size, given
        self.folder = given or work / f"scenes-{size}"
        # What is derived from someone else's files may be stale by the next run.
        self.derived = work / "derived" if given else self.folder
        if given:
            shutil.rmtree(self.derived, ignore_errors=True)
            first = gdal.Open(str(self.band("red")))
            self.size = min(first.RasterXSize, first.RasterYSize)
        self.derived.mkdir(parents=True, exist_ok=True)

    def describe(self) -> str:
        path = self.band("red")
        red = gdal.Open(str(path))
        return (f"{'given' if self.given else 'generated'}, {red.RasterXSize} x {red.RasterYSize} cells; "
                f"red takes {path.stat().st_size / red.RasterXSize / red.RasterYSize:.2f} bytes a cell")

    def band(self, name: str, date: int = 0) -> pathlib.Path:
        path = self.folder / f"d{date:02}_{name}.tif"
        if not path.exists():
            if self.given:
                sys.exit(f"bench/run: {path} is missing")
            # GDAL writes what is raced on, so that no one reads the output of their own compressor.
            translate(self.generate(path.name, date), path, f"{WRITING} {SENTINEL}")
        return path

    def bands(self, *names: str) -> dict[str, pathlib.Path]:
        return {name: self.band(name) for name in names}

    def generate(self, file_name: str, date: int) -> Any:
        """Painting is slow, so a painted patch is mirrored to fill the scene, which then gets its NoData corner."""
        painted = self.folder / "painted" / file_name
        side = min(self.size, PAINTED_SIDE)
        if not painted.exists():
            subprocess.run([self.generator, painted.parent, str(side), str(date + 1)], check=True)
        patch = gdal.Open(str(painted))
        valid = patch.ReadAsArray()[side // 4:, side // 4:]
        cells = np.pad(valid, (0, self.size - len(valid)), mode="symmetric")
        corner = int(self.size * (0.3 + 0.02 * (date % 10)))
        for row in range(corner):
            cells[row, :corner - row] = 0
        scene = gdal.Translate("", patch, format="MEM", srcWin=[0, 0, self.size, self.size])
        scene.GetRasterBand(1).WriteArray(cells)
        return scene

    def classes(self) -> pathlib.Path:
        """The first date's classes as Sentinel-2 has them, in cells twice as large: 4 to 6, under 30% of cloud."""
        given, path = self.folder / "d00_scl.tif", self.derived / "d00_scl.tif"
        if given.exists():
            return given
        if not path.exists():
            nir = gdal.Open(str(self.band("nir")))
            ground = nir.ReadAsArray()[::2, ::2]
            rows, cols = ground.shape
            cells = np.array([6, 5, 4], "u1")[np.digitize(ground, np.percentile(ground[ground > 0], [5, 40]))]
            noise = np.random.default_rng(0).normal(size=(rows // 75 + 2, cols // 75 + 2)).astype("f4")
            cloud = gdal_array.OpenArray(noise).ReadAsArray(buf_xsize=cols, buf_ysize=rows,
                                                            resample_alg=gdal.GRIORA_Cubic)
            cells[cloud > 0.43], cells[cloud > 0.8], cells[ground == 0] = 8, 9, 0
            scene = gdal_array.OpenArray(cells)
            left, width, _, top, _, height = nir.GetGeoTransform()
            scene.SetGeoTransform((left, 2 * width, 0, top, 0, 2 * height))
            scene.SetProjection(nir.GetProjection())
            translate(scene, path, f"{WRITING} {SENTINEL} -a_nodata 0")
        return path

    def heights(self) -> pathlib.Path:
        """A band, shrunk and smoothly enlarged again, makes hills."""
        path = self.derived / "dem.tif"
        if not path.exists():
            coarse = gdal.Translate("", str(self.band("nir")), format="MEM", width=self.size // 32,
                                    height=self.size // 32, resampleAlg="average", outputType=gdal.GDT_Float32,
                                    scaleParams=[[0, 10000, 0, 1000]])
            translate(coarse, path, f"{WRITING} {quick_tiles(512, 3)} -outsize {self.size} {self.size} -r cubic")
        return path

    def dates(self, wanted: int) -> list[int]:
        """That many dates, or as many as were given."""
        if self.given:
            return list(range(min(wanted, len(list(self.folder.glob("d??_red.tif"))))))
        self.band("red", wanted - 1)  # paints the earlier ones too
        return list(range(wanted))

    def variant(self, name: str, label: str, options: str) -> pathlib.Path:
        """A band of the first date, through gdal_translate with these options."""
        path = self.derived / f"{name}-{label}"
        if not path.exists():
            translate(str(self.band(name)), path, options)
        return path

    def raw(self, name: str, side: int) -> pathlib.Path:
        """The top left of a band as bare cells."""
        return self.variant(name, f"{side}.raw", f"-of ENVI -srcwin 0 0 {side} {side}")

    def repeated(self, name: str, side: int, across: int, down: int) -> pathlib.Path:
        """Copies of the middle of a band side by side: more cells, with the same work in each."""
        path = self.derived / f"{name}-{side}-{across}x{down}.tif"
        if not path.exists():
            corner = (self.size - side) // 2
            piece = gdal.Translate("", str(self.band(name)), format="MEM", srcWin=[corner, corner, side, side])
            mosaic = gdal.Translate("", piece, format="MEM", srcWin=[0, 0, side * across, side * down])
            for copy in range(across * down):
                mosaic.WriteRaster(copy % across * side, copy // across * side, side, side, piece.ReadRaster())
            translate(mosaic, path, f"{WRITING} {SENTINEL}")
        return path

    def widened(self, source: pathlib.Path, rows: int, across: int) -> pathlib.Path:
        """Copies of a file's last rows side by side, in tiles of the same size."""
        path = self.derived / f"{source.stem}-{rows}-rows-{across}x.tif"
        if not path.exists():
            whole = gdal.Open(str(source))
            band = whole.GetRasterBand(1)
            piece = gdal.Translate("", whole, format="MEM", srcWin=[0, band.YSize - rows, band.XSize, rows])
            mosaic = gdal.Translate("", piece, format="MEM", srcWin=[0, 0, band.XSize * across, rows])
            for copy in range(1, across):
                mosaic.WriteRaster(copy * band.XSize, 0, band.XSize, rows, piece.ReadRaster())
            block = -(-band.GetBlockSize()[1] // 16) * 16
            translate(mosaic, path, f"{WRITING} {quick_tiles(block, 3 if band.DataType == gdal.GDT_Float32 else 2)}")
        return path

    def different(self, name: str, side: int, count: int, across: int = 1, down: int = 1,
                  spread: int = 0) -> list[pathlib.Path]:
        """
        Files that share no block: the middle of a band, rolled further in each, and repeated side by side. Each is
        also moved by up to `spread` cells each way.
        """
        folder = self.derived / f"{name}-{side}-{across}x{down}-within-{spread}"
        paths = [folder / f"scene{number:04}.tif" for number in range(count)]
        if paths[-1].exists():
            return paths
        print(f"making {count} files in {folder.name}", file=sys.stderr)
        folder.mkdir(exist_ok=True)
        corner = (self.size - side) // 2
        piece = gdal.Translate("", str(self.band(name)), format="MEM", srcWin=[corner, corner, side, side])
        cells, (left, width, _, top, _, height) = piece.ReadAsArray(), piece.GetGeoTransform()
        scene = gdal.Translate("", piece, format="MEM", srcWin=[0, 0, side * across, side * down])
        places = np.random.default_rng(0).random((count, 2)) * spread
        for number, (path, (col, row)) in enumerate(zip(paths, places.astype(int))):
            scene.GetRasterBand(1).WriteArray(np.tile(np.roll(cells, number * (7 * side + 13)), (down, across)))
            scene.SetGeoTransform((left + col * width, width, 0, top + row * height, 0, height))
            translate(scene, path, f"{WRITING} {quick_tiles(min(1024, -(-side // 16) * 16), 2)}", quiet=True)
        return paths
