"""tilealg-radio image on a simulated Measurement Set, against the direct sum."""
import os
import sys

from skies import C, SKIPPED, Case, Sky, fits, main, np, read

try:
    from casacore import tables
except ImportError:
    print("This test needs python3-casacore.")
    sys.exit(SKIPPED)


def fill(path, **columns):
    with tables.table(path, readonly=False, ack=False) as table:
        for name, cells in columns.items():
            table.addrows(len(cells) - table.nrows())
            for row, cell in enumerate(cells):
                table.putcell(name, row, cell)


def write(path, skies, spectral):
    """Fields and windows take turns. The second window has two channels, and the cross hands too."""
    names = ["DATA", "CORRECTED_DATA"]
    extra = [tables.makearrcoldesc(name, 0j, 2, valuetype="complex") for name in names]
    extra += [tables.makearrcoldesc("WEIGHT_SPECTRUM", 0.0, 2, valuetype="float")]
    tables.default_ms(path, tables.maketabdesc(extra)).close()
    fill(f"{path}/FIELD", NAME=["one", "two"], PHASE_DIR=np.array([[[-1, 0.5]], [[2, 0.5]]]))
    fill(f"{path}/SPECTRAL_WINDOW", CHAN_FREQ=[skies[0].frequencies[1, :2], skies[0].frequencies[0]],
         CHAN_WIDTH=[np.full(2, 1e7), np.full(3, 1e7)], MEAS_FREQ_REF=[1, 3])
    fill(f"{path}/POLARIZATION", CORR_TYPE=[np.array([5, 8]), np.array([9, 10, 11, 12])])
    fill(f"{path}/DATA_DESCRIPTION", SPECTRAL_WINDOW_ID=[1, 0], POLARIZATION_ID=[0, 1])
    rows = []
    for row, field, window in np.ndindex(len(skies[0].seconds), 2, 2):
        sky, hands = skies[field], [[0, 1], [0, 1, 0, 1]][window]
        values, weights = (array[row, window, :3 - window].take(hands, 1) for array in (sky.values, sky.weights))
        rows.append(dict(FIELD_ID=field, DATA_DESC_ID=window, UVW=sky.seconds[row].astype(float) * C, ANTENNA1=1,
                         ANTENNA2=int(sky.antennas[row, 1]), DATA=2 * values, CORRECTED_DATA=values,
                         FLAG=(weights < 0) & (row > 0), FLAG_ROW=row == 0,
                         TIME=51544 * 86400 + 3600.25 * field + row, WEIGHT=abs(weights[0]),
                         **({"WEIGHT_SPECTRUM": abs(weights)} if spectral else {})))
    fill(path, **{name: [row[name] for row in rows] for name in rows[0]})


class MeasurementSet(Case):
    def test_fields_windows_flags_and_weights(self):
        for spectral in False, True:
            skies = [Sky(rows=20, seed=seed) for seed in (1, 2)]
            for sky in skies:
                sky.weights[:] = sky.weights if spectral else sky.weights[:, :, :1]
                sky.weights[0] *= -1
                sky.weights[3:9, :, 1, 0] *= -1
                sky.weights[:, 1, 2] = -1  # the channel that is not written
                sky.antennas[10] = 1
            write(f"{spectral}.ms", skies, spectral)
            self.call(f"{spectral}.ms --size 16 --scale 10arcmin -o x.fits --overwrite")
            self.assertIn("reading CORRECTED_DATA", self.said)
            for field, sky in enumerate(skies, 1):
                self.close(read(f"x-field{field}.fits"), sky.direct_sum(16, 16, 10))
        uncorrected = self.image("True.ms/ --size 16 --scale 10arcmin --field TWO --column DATA")
        self.close(uncorrected, 2 * read("x-field2.fits"))

        self.refused("True.ms --column MODEL_DATA", 1, "no column MODEL_DATA")
        os.truncate("True.ms/table.f0", 1000)
        self.refused("True.ms", 1, "True.ms: not a readable Measurement Set")
        self.refused(".", 1, "not a readable Measurement Set")

    def test_each_field_may_have_its_own_frame(self):
        write("a.ms", [Sky(rows=5)] * 2, False)
        with tables.table("a.ms/FIELD", readonly=False, ack=False) as table:
            table.addcols(tables.makescacoldesc("PhaseDir_Ref", 0))
            table.putcol("PhaseDir_Ref", np.int32([21, 4]))
            table.putcolkeyword("PHASE_DIR", "MEASINFO", {
                "type": "direction", "VarRefCol": "PhaseDir_Ref", "TabRefTypes": ["J2000", "B1950", "ICRS"],
                "TabRefCodes": np.uint32([0, 4, 21])})
        self.call("a.ms --size 16 --scale 10arcmin -o x.fits")
        self.assertEqual([fits.getval(f"x-field{field}.fits", "RADESYS") for field in (1, 2)], ["ICRS", "FK4"])
        self.assertEqual(fits.getval("x-field2.fits", "DATE-OBS"), "2000-01-01T01:00:00.250")
        self.assertFalse({"SPECSYS", "TELESCOP"} & set(fits.getheader("x-field2.fits")))
        self.call("a.ms --size 16 --scale 10arcmin --field 1 --per-window -o y.fits")
        self.assertEqual([fits.getval(f"y-window{window}.fits", "SPECSYS") for window in (1, 2)], ["BARYCENT", "LSRK"])


main()
