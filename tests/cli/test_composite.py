"""Composites against numpy: scenes from globs, folders and tables, under tight limits, and what is refused."""
import os
import pathlib
import resource
import shutil
import subprocess

from harness import ND, X, Y, Case, band_names, describe, main, np, read, sentinel2, write

DATES = ["2020-01-05", "2020-01-21", "2020-02-13", "2020-02-29", "2021-02-01"]
DAYS = np.array(DATES, "datetime64[D]").astype(int)
GLOBS = "red='s/*_red.tif' nir='s/*_nir.tif'"


def series(shape=(30, 40)):
    """Writes five dates with gaps. Returns red, nir and NDVI."""
    cells = np.random.default_rng(1).integers(0, 9, (2, len(DATES), *shape)) * 100
    for name, band in zip(("red", "nir"), cells):
        for date, values in zip(DATES, band):
            write(f"s/{date}_{name}.tif", values, "uint16", nodata=0)
    red, nir = np.where(cells, cells, ND)
    return red, nir, (nir - red) / (nir + red)


def at_maximum(score, values):
    picked = np.take_along_axis(np.broadcast_to(values, score.shape), np.nan_to_num(score, nan=-9).argmax(0)[None], 0)
    return np.where(np.isnan(score).all(0), ND, picked[0])


class Composite(Case):
    def test_a_reducer_skips_gaps(self):
        write("a1.tif", [0.2, ND, ND])
        write("a2.tif", [0.6, 0.4, ND])
        self.same(self.compute("composite A A='a?.tif' --reduce max"), [0.6, 0.4, ND])
        self.same(self.compute("composite A A=a2.tif A=a1.tif --reduce first,date_of_min"),
                  [[[0.6, 0.4, ND]], [[2, 1, ND]]])

    def test_reducers_equal_numpy(self):
        ndvi = series()[2]
        count = (~np.isnan(ndvi)).sum(0)
        wanted = {"median": np.nanmedian(ndvi, 0), "p10": np.nanpercentile(ndvi, 10, 0), "mean": np.nanmean(ndvi, 0),
                  "stddev": np.nanstd(ndvi, 0), "min": np.nanmin(ndvi, 0), "count": count,
                  "date_of_max": at_maximum(ndvi, DAYS[:, None, None])}
        got = self.compute(f"composite ndvi {GLOBS} --reduce {','.join(wanted).upper()} --type float64")
        self.same(got, list(wanted.values()), 1e-15)
        self.assertEqual(band_names("out.tif"), list(wanted))
        self.same(self.compute(f"composite ndvi {GLOBS} --reduce max,count --min-count 4"),
                  np.float32([np.where(count >= 4, np.nanmax(ndvi, 0), ND), count]), 0)

    def test_best_pixel_takes_all_bands_from_one_date(self):
        red, nir, ndvi = series()
        got = self.compute(f"composite '[red, nir]' {GLOBS} --best ndvi --reduce date_of_max --type int16 --pack 10")
        self.same(got, [at_maximum(ndvi, band) for band in (red, nir, DAYS[:, None, None])])
        self.assertEqual(band_names("out.tif"), ["red", "nir", "date_of_max"])
        self.refused(f"composite red {GLOBS} --reduce date_of_max --type uint8 -o b.tif", 1, "date_of_max", "uint8")

    def test_periods_and_ranges(self):
        red = series()[0]
        self.call(f"composite red {GLOBS} --reduce last --per month -o m.tif")
        self.call(f"composite red {GLOBS} --reduce count --per year --from 2020-01-21 -o '{{date}}y.tif'")
        self.assertEqual(sorted(set(os.listdir()) - {"s"}),
                         ["2020y.tif", "2021y.tif", "m_2020-01.tif", "m_2020-02.tif", "m_2021-02.tif"])
        self.same(read("m_2020-02.tif"), np.where(np.isnan(red[3]), red[2], red[3]))
        self.same(read("2020y.tif"), (~np.isnan(red[1:4])).sum(0))
        said = self.call(f"composite red {GLOBS} --reduce count --per month -o s/n.tif").stderr
        self.assertEqual(said.count("cells: "), 3)  # though each file has as many
        os.remove("m_2020-01.tif")
        self.refused(f"composite red {GLOBS} --reduce last --per month -o m.tif", 1, "m_2020-02.tif")
        self.refused(f"composite red {GLOBS} --reduce last --to 2019-12-31 -o x.tif", 1, "none of the 5 scenes")

    def test_neighbours_make_a_mosaic(self):
        write("t1.tif", [0, 255], "uint8")
        write("t2.tif", [3, 4], "uint8", at=(X + 10, Y))
        write("t3.tif", [[7] * 2] * 2, "uint8", at=(X + 6000, Y), cell=5)
        write("base.tif", np.ones(700), "uint8")
        wanted = np.full((2, 1202), ND)
        wanted[:, :6], wanted[:, -2:] = [1, 1, 256, 256, 5, 5], 8
        self.same(self.compute("composite A+1 A='t?.tif' --reduce first"), wanted)
        self.same(self.compute("composite A+B A='t?.tif' B=base.tif --reduce first"), wanted)
        self.refused("composite A A='t?.tif' --reduce first --bounds 0,0,99,99 -o b.tif", 1, "no input overlaps")
        write("t4.tif", [1], "uint8", at=(X + 3, Y))
        self.refused("composite A A='t?.tif' --reduce first -o b.tif", 1, "t4.tif", "--resample")

    def test_a_scene_ends_with_its_inputs(self):
        write("s1.tif", [1, ND, 3])
        write("s2.tif", [5, 6], at=(X + 20, Y))
        write("area.tif", [[1], [1]], at=(X, Y + 10))
        self.same(self.compute("composite 'nan_to_num(A)' A='s?.tif' --reduce min,count"),
                  [[[1, 0, 3, 6]], [[1, 1, 2, 1]]])
        self.same(self.compute("composite 1 A='s?.tif' --reduce sum"), [1, 1, 2, 1])
        self.same(self.compute("composite A+B A='s?.tif' B=area.tif --reduce max"), [2])
        self.has(self.said, "1 of 2 scenes")
        self.same(self.compute("composite 'coalesce(A, B)' A=s2.tif B=s1.tif --reduce max --extent union"),
                  [1, ND, 5, 6])
        self.refused("composite A+B A=s2.tif B=area.tif --reduce max -o b.tif", 1, "don't overlap", "area.tif")

    def test_the_best_scene_has_something_to_give(self):
        write("a.tif", [[[1, ND, ND, ND]], [[2, 2, ND, ND]]])
        write("b.tif", [[[5, 5, 5, ND]], [[6, 6, 6, ND]]])
        pathlib.Path("t.csv").write_text("A,cloud\na.tif,1\nb.tif,9\n")
        self.same(self.compute("composite A --scenes t.csv --best -cloud --reduce count,median"),
                  [[[1, ND, 5, ND]], [[2, 2, 6, ND]], [[2, 2, 1, 0]], [[-5, -5, -9, ND]]])

    def test_a_count_of_none_never_becomes_one(self):
        write("a.tif", [7, ND])
        self.same(self.compute("composite A A=a.tif --reduce max,count --type uint16 --nodata 0"),
                  [[[7, ND]], [[1, ND]]])

    def test_scenes_that_would_be_mixed_up(self):
        for name in "T1_20200105_red", "T2_20200105_red", "T2_20200105_nir", "T3_20200105_nir":
            write(f"{name}.tif", [1])
        self.refused("composite ndvi red='*red.tif' nir='*nir.tif' --reduce max -o b.tif", 1,
                     "> 1:  T1_20200105_red.tif  T2_20200105_nir.tif")
        write("m1.tif", [[[1]], [[2]]], names=["red", "nir"])
        write("m2.tif", [[[20]], [[10]]], names=["nir", "red"])
        self.refused("composite A A='m?.tif' --reduce max -o b.tif", 1, "m1.tif has red where m2.tif has nir")
        self.same(self.compute("composite '[red, nir]' A='m?.tif' --reduce max"), [[[10]], [[20]]])
        self.compute("composite A[1] A='[mo]*.tif' --reduce max -q")
        self.has(self.said, "out.tif is the output, and also")

    def test_no_column_is_misread_in_silence(self):
        sentinel2("s2", 1)
        pathlib.Path("t.csv").write_text("scene,Scale factor,Sensing date,Clear,NDVI\ns2,0.5,2020-01-05,87,0.4\n")
        self.compute("composite ndvi --scenes t.csv --reduce max")
        self.has(self.said, '"Scale factor" is not read', '"Sensing date" is not read', "ndvi is the number in")
        self.refused("composite red --scenes t.csv --mask clear --reduce max -o b.tif", 2, "clear is both a column")

    def test_folders_keep_their_own_offsets(self):
        truths = [sentinel2(f"S2_{date}", seed, offset=offset)
                  for seed, (date, offset) in enumerate((("20211220", 0), ("20220203", -0.1)))]
        wanted = np.nanmean([np.where(truth["clear"], truth["B04"], ND) for truth in truths], 0)
        self.same(self.compute("composite red --scene 'S2_*' --mask clear --reduce mean"), wanted)
        pathlib.Path("t.csv").write_text("scene,offset\nS2_20211220,-0.1\nS2_20220203,\n")
        self.same(self.compute("composite red --scenes t.csv --reduce first --to 2021-12-31"), truths[0]["B04"] - 0.1)

    def test_tables_as_spreadsheets_save_them(self):
        red = series()[0]
        wanted = [np.nanmax([red[0] * 0.5 - 1.5, red[2] * 0.25], 0)]
        wanted.append(at_maximum(np.array([red[0] * 0.5 - 1.5, red[2] * 0.25]), DAYS[[0, 2], None, None]))
        a, b = (f"{DATES[i]}_red.tif" for i in (0, 2))
        for text, encoding in (
                (f"date,red,scale,offset\n2020-01-05,{a},0.5,-1.5\n2020-02-13,{b},0.25,0", "utf-8"),
                (f"Scenes, 2020;;;\r\n;;;\r\nDate;RED;Scale;Offset\r\n13.02.2020;{b};0,25;\r\n\r\n"
                 f"05.01.2020; {a}:1 ;0,5;-1,5\r\n", "utf-8-sig"),
                (f"red\tred scale\tRed_Offset\tdate\n{a}\t.5\t−1.5\t1/5/2020 10:30\n{b}\t2.5E-1\t0\t2/13/2020\n",
                 "utf-16"),
                (f'"","date","red","scale","offset"\n1,"Jan 5, 2020",{a},0.5,-1.5\n2,13-Feb-2020,{b},0.25,NA\n',
                 "utf-8")):
            pathlib.Path("s/t.csv").write_text(text, encoding)
            self.same(self.compute("composite red --scenes s/t.csv --reduce max,date_of_max"), wanted)
        for text, *words in ((f"date,red\n01/05/2020,{a}", "row 2", "2020-05-01 or 2020-01-05"),
                             (f"date,red\n\n5/1/20,{a}", "row 3", "four digits"),
                             (f"red,scale\n{a},0,5", "3 cells"), (f'red,scale\n{a},"1,250"', "1.25"),
                             (f"red,offset\n{a},-1000", "-0.1"), (f'red,date\n"{a},', "quote"),
                             ("x,y\n1,2", "no column")):
            pathlib.Path("s/t.csv").write_text(text)
            self.refused("composite red --scenes s/t.csv --reduce max -o b.tif", 1, *words)

    def test_a_table_from_excel_loses_no_row(self):
        write("été.tif", [1])
        write("b.tif", [2])
        pathlib.Path("t.csv").write_text('id,A,date,note\n# by hand, in May\n#1,été.tif,"Monday, March 2, 2020",\n'
                                         "#checked,,,\n#2,b.tif,2021-01-01,hazy\n", "cp1252")
        os.mkdir("2020")
        self.same(self.compute("composite A --scenes t.csv --reduce sum,date_of_min"), [[[3]], [[18323]]])
        self.call("composite A --scenes t.csv --reduce sum --to 2020-12-31 --per year -o {date}/{date}.tif")
        self.same(read("2020/2020.tif"), [1])
        self.refused("composite A --scenes t.csv --reduce sum -o {date}.tif", 2, "--per")

    def test_a_table_spares_flags_and_gives_numbers(self):
        for name, value in ("a", 10), ("b", 20), ("scl", 4):
            write(f"{name}.tif", [value], "uint8")
        pathlib.Path("t.csv").write_text("A,SCL,scale,Cloud\na.tif,scl.tif,0.5,3\nb.tif,scl.tif,0.5,12\n")
        self.same(self.compute("composite A --scenes t.csv --mask 'scl == 4' --best -cloud"), [5])

    def test_wrong_scenes_are_named(self):
        red = series()[0]
        self.refused("composite A A='s/*.tiff' --reduce max -o b.tif", 1, "matches no file")
        self.refused(f"composite red {GLOBS} --reduce maximum -o b.tif", 2, "median")
        os.rename("s/2020-02-13_nir.tif", "s/2020-02-14_nir.tif")
        self.refused(f"composite ndvi {GLOBS} --reduce max -o b.tif", 1,
                     "> 3:  s/2020-02-13_red.tif  s/2020-02-14_nir.tif")
        os.remove("s/2020-02-14_nir.tif")
        self.refused(f"composite ndvi {GLOBS} --reduce max -o b.tif", 1, "red has 5, nir has 4")
        pathlib.Path("s/2020-01-05_red.tif").write_text("<html>")
        os.truncate("s/2020-01-21_red.tif", 1500)
        self.refused("composite A A='s/*red.tif' --reduce max -n", 1, "2020-01-05_red.tif", "--skip-unreadable")
        self.same(self.compute("composite A A='s/*red.tif' --reduce max --skip-unreadable -q"), np.nanmax(red[2:], 0))
        self.has(self.said, "2020-01-05_red.tif", "2020-01-21_red.tif")

    def test_many_scenes_under_tight_limits(self):
        cells = np.random.default_rng(2).integers(0, 50, (3, 300, 300))
        for i, values in enumerate(cells):
            write(f"{i}.tif", values, "uint8", nodata=0, options=["COMPRESS=DEFLATE", "TILED=YES"])
        os.mkdir("many")
        for i in range(149):
            shutil.copy(f"{i % 3}.tif", f"many/{i}.tif")  # links would be one file, which is decoded once
        wanted = np.nanmedian(np.where(cells, cells, ND)[np.arange(149) % 3], 0)
        call = "composite A A=many/*.tif --reduce median --threads 7 --memory 12M"
        self.call(f"{call} -o out.tif", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (20, 20)))
        self.same(read("out.tif"), wanted)
        self.has(self.call(f"{call} --dry-run").stdout, "for lack of memory")
        self.call("composite A A=many/*.tif --reduce median --threads 1 -o one.tif")
        subprocess.run(["cmp", "out.tif", "one.tif"], check=True)
        self.assertEqual(describe("one.tif")["size"], [300, 300])


main()
