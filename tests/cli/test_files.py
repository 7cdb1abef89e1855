"""Outputs: nothing is lost, nothing is left behind, and their bytes don't vary."""
import os
import pathlib
import pty
import resource
import shlex
import signal
import subprocess

from harness import Case, describe, main, np, read, write


def contents(path):
    return pathlib.Path(path).read_bytes()


class Files(Case):
    def setUp(self):
        super().setUp()
        self.cells = np.random.default_rng(1).integers(0, 999, (600, 1100))
        write("a.tif", self.cells, "uint16", options=["TILED=YES", "COMPRESS=DEFLATE"])
        pathlib.Path("old").write_bytes(b"old")

    def test_an_existing_output_is_kept(self):
        for call in "calc A A=a.tif", "render a.tif":
            self.refused(f"{call} -o old", 1, "--overwrite")
            self.assertEqual(contents("old"), b"old")

    def test_an_output_that_is_an_input(self):
        self.refused("calc A+1 A=a.tif -o a.tif", 1, "--overwrite")
        self.call("calc A+1 A=a.tif -o a.tif --overwrite")
        self.same(read("a.tif"), self.cells + 1)

    def test_bytes_depend_on_the_job_alone(self):
        for call in "calc A/3 A=a.tif", "calc A/3 A=a.tif --cog", "render a.tif --size 300":
            self.call(f"{call} -o one --overwrite --threads 1")
            self.call(f"{call} -o two --overwrite --threads 5 --memory 100M --quiet")
            self.assertEqual(contents("one"), contents("two"))

    def test_the_recorded_command_makes_the_same_file(self):
        os.rename("a.tif", "it's <é> & co.tif")
        formula = '(A < 5) & (A > 1)  # "low" &amp;'
        self.call(["calc", "--type", "uint8", formula, "A=it's <é> & co.tif", "-o", "one.tif", "--mask", "A != 3"])
        items = describe("one.tif")["metadata"][""]
        self.assertEqual(items["TILEALG_FORMULA"], formula)
        self.has(items["TILEALG_INPUTS"], "A=it's <é> & co.tif (uint16")
        self.call([*shlex.split(items["TILEALG_COMMAND"])[1:], "-o", "two.tif"])
        self.assertEqual(contents("one.tif"), contents("two.tif"))

    def test_a_failure_leaves_the_old_file(self):
        def little_room():
            resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))

        whole = contents("a.tif")
        pathlib.Path("cut.tif").write_bytes(whole[:len(whole) // 2])
        for call in "calc A A=", "render ":
            self.refused(f"{call}a.tif -o old --overwrite", 1, "too large", preexec_fn=little_room)
            self.refused(f"{call}cut.tif -o old --overwrite", 1, "cut.tif")
            self.assertEqual(contents("old"), b"old")

    def test_signals_cancel_a_job_that_shows_progress(self):
        for number in signal.SIGINT, signal.SIGTERM:
            terminal, other_end = pty.openpty()
            call = "tilealg calc sin(A+col()) A=a.tif --resolution 1 --threads 2 -o old --overwrite"
            with subprocess.Popen(call.split(), stderr=other_end, env=os.environ | {"TERM": "xterm"},
                                  preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as job:
                os.close(other_end)
                shown = b""
                while b"%" not in shown:
                    shown += os.read(terminal, 4096)
                job.send_signal(number)
            os.close(terminal)
            self.assertEqual((job.returncode, sorted(os.listdir()), contents("old")),
                             (-number, ["a.tif", "old"], b"old"))


main()
