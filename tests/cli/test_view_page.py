"""The viewer's page, used as a person would in headless Chromium."""
import io
import re
import time
import unittest

from browser import start_browser
from harness import gdal, main, np
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import Select
from viewer import ViewerCase, dates, pixels


class Page(ViewerCase):
    @classmethod
    def setUpClass(cls):
        cls.browser = start_browser()
        unittest.addModuleCleanup(cls.browser.quit)

    def tearDown(self):
        self.assertEqual(self.browser.get_log("browser"), [])
        self.browser.get("about:blank")

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def script(self, text):
        return self.browser.execute_script(f"return {text}")

    def settle(self, condition="true"):
        """Waits until the page is at rest, with that true of it."""
        limit = time.monotonic() + 60
        while not self.script(f"document.getElementById('busy').hidden && !!({condition}) && "
                              "document.querySelectorAll('#map .leaflet-layer[style*=\"z-index: 2\"]').length === 1 &&"
                              "!document.querySelector('.leaflet-zoom-anim, .leaflet-pan-anim')"):
            self.assertLess(time.monotonic(), limit, condition)
            time.sleep(0.02)

    def open(self, viewer):
        self.browser.get(viewer.address)
        self.settle()

    def type(self, selector, text):
        self.find(selector).send_keys(Keys.CONTROL + "a" + Keys.NULL + text + Keys.ENTER)
        self.settle()

    def middle(self):
        """The pixels in the middle of the map, once they are steady: a busy browser draws later than it lays out."""
        limit, earlier = time.monotonic() + 60, None
        while (png := self.find("#map").screenshot_as_png) != earlier:
            self.assertLess(time.monotonic(), limit, "the map keeps changing")
            earlier = png
            time.sleep(0.1)
        shot = pixels(io.BytesIO(png))
        rows, cols = np.array(shot.shape[:2]) // 2
        return shot[rows - 60:rows + 60, cols - 60:cols + 60]

    def colors(self):
        return {tuple(color[:3]) for color in self.middle().reshape(-1, 4).tolist()}

    def table(self, name):
        return dict(self.script(f"[...document.querySelectorAll('#{name} tr')].map("
                                "(row) => [...row.cells].map((cell) => cell.textContent))"))

    def clicked_cell(self):
        return map(int, re.match(r"Column (\d+), row (\d+)", self.find("#cell h2").text).groups())

    def hosts_asked(self):
        return set(self.script("performance.getEntriesByType('resource').map(({name}) => new URL(name).host)")) - {""}

    def test_a_session(self):
        cells = dates()
        viewer = self.view("ndvi red='dates/*_red.tif' nir='dates/*_nir.tif' --reduce median")
        self.open(viewer)
        self.assertGreater(len(self.colors()), 50)
        self.has(self.find("#legend").text, "median")
        self.assertRegex(self.find(".leaflet-control-scale").text, r"^\d+ m$")

        self.type("#formula", "ndvi > 0")
        Select(self.find("#ramp")).select_by_value("gray")
        self.settle()
        self.assertEqual(self.colors(), {(0, 0, 0), (255, 255, 255)})

        good = self.middle()
        self.type("#formula", "ndvi > > 0")
        self.assertRegex(self.find("#mistake").text, r"ndvi > > 0\n *\^")
        np.testing.assert_array_equal(self.middle(), good)

        self.type("#formula", "nir - red")
        self.type("#mask", "red > 50")
        self.assertFalse(self.find("#mistake").is_displayed())
        self.find("#later").click()
        self.settle()
        first, legend = self.middle(), self.find("#legend").text
        self.find("#later").send_keys(Keys.ENTER)
        self.settle()
        self.assertEqual(self.find("#date").get_attribute("value"), "2020-01-20")
        self.assertFalse(np.array_equal(self.middle(), first))
        self.assertEqual(self.find("#legend").text, legend)

        ActionChains(self.browser).move_to_element_with_offset(self.find("#map"), 30, 20).click().perform()
        self.settle("document.getElementById('steps')")
        col, row = self.clicked_cell()
        self.assertTrue(20 < col < 30 and 20 < row < 30)
        self.assertEqual([self.table("steps")[name] for name in ("red", "nir")], list(map(str, cells[1, :, row, col])))
        self.assertEqual(list(self.table("series").values()), list(map(str, np.diff(cells, axis=1)[:, 0, row, col])))
        self.assertEqual(self.script("document.querySelectorAll('.chart circle').length"), 3)

        self.find("#show-command").click()
        self.has(self.find("#command").text, "composite 'nir - red' ", "--mask 'red > 50'", "--from 2020-01-20")

        view = self.script("new URLSearchParams(location.hash).get('view')")
        self.find(".leaflet-control-zoom-in").click()
        self.settle(f"new URLSearchParams(location.hash).get('view') !== '{view}'")
        before = self.middle()
        self.browser.refresh()
        self.settle("document.getElementById('steps')")
        self.assertEqual(self.find("#formula").get_attribute("value"), "nir - red")
        np.testing.assert_array_equal(self.middle(), before)
        self.assertEqual(self.hosts_asked(), {viewer.parts.netloc})

    def test_a_file_with_no_crs_and_markup_in_its_names_by_keyboard_in_a_narrow_window(self):
        markup = "<img src=x><b>"
        gdal.SetConfigOption("GDAL_PAM_ENABLED", "YES")
        file = gdal.GetDriverByName("GTiff").Create(f"{markup}.tif", 200, 100)
        band = file.GetRasterBand(1)
        band.WriteArray(np.arange(200)[None].repeat(100, 0) // 150 + 1)
        band.SetDescription(f"{markup}band")
        band.SetCategoryNames(["", f"{markup}one", "two"])
        del band, file
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                                     {"width": 360, "height": 640, "deviceScaleFactor": 1, "mobile": False})
        self.addCleanup(self.browser.execute_cdp_cmd, "Emulation.clearDeviceMetricsOverride", {})
        self.open(self.view(f"'{markup}.tif'"))
        self.find("#map").send_keys(Keys.ENTER)
        self.settle("document.getElementById('values')")
        self.assertEqual(list(self.clicked_cell()), [100, 50])
        self.assertEqual(self.table("values"), {f"{markup}band: {markup}one": "1"})
        self.has(self.find("#legend").text, f"{markup}band", f"{markup}one", "two")
        self.has(self.find("h1").text, markup)
        self.type("#formula", markup)
        self.assertEqual(self.script("document.querySelectorAll('b, img[src=x]').length"), 0)
        self.assertRegex(self.find(".leaflet-control-scale").text, r"^\d+ cells$")
        self.assertEqual((self.script("document.documentElement.scrollWidth"), self.find("#map").size["width"]),
                         (360, 360))

    def hold_answers(self):
        """As if the server were slow, until `release()` is called in the page."""
        self.browser.execute_script("const real = fetch, held = new Promise((go) => { window.release = go; });"
                                    "window.fetch = (...words) => held.then(() => real(...words));")

    def test_choices_made_while_it_is_busy_or_refused(self):
        dates()
        self.open(self.view("dates/20200105_red.tif"))
        select_all = Keys.CONTROL + "a" + Keys.NULL
        self.hold_answers()
        self.find("#formula").send_keys(select_all + "A * 2" + Keys.ENTER)
        Select(self.find("#ramp")).select_by_value("gray")
        self.find("#low").send_keys(select_all + "7" + Keys.TAB + "12")
        self.script("release()")
        self.settle()
        self.find("#high").send_keys("34" + Keys.ENTER)
        self.settle()
        self.find("#show-command").click()
        self.has(self.find("#command").text, "calc 'A * 2' ", "--ramp gray --range 7,1234 ")
        self.assertFalse(self.find("#unapplied").is_displayed())

        self.hold_answers()
        self.find("#formula").send_keys(select_all + "A *" + Keys.ENTER)
        Select(self.find("#ramp")).select_by_value("heat")
        self.script("release()")
        self.settle()
        self.has(self.find("#mistake").text, "^")
        self.assertEqual(self.find("#ramp").get_attribute("value"), "gray")
        self.type("#gamma", "2")
        self.assertEqual([self.find(name).is_displayed() for name in ("#mistake", "#unapplied")], [False, True])

    def test_a_base_map(self):
        dates()
        base = self.view("dates/20200105_nir.tif --ramp ff0000,ff0000")
        pattern = base.address + "tiles/{z}/{x}/{y}.png"
        self.open(self.view(f"'nodata * A' A=dates/20200105_red.tif --base-map {pattern}"))
        self.settle("!document.querySelector('.leaflet-tile:not(.leaflet-tile-loaded)')")
        self.assertEqual(self.colors(), {(255, 0, 0)})
        self.find("#base-map").click()
        self.assertNotIn((255, 0, 0), self.colors())


main()
