"""A job that is killed at random moments until it completes gives the bytes of one that was left alone."""
import os
import random
import shutil
import signal
import subprocess
import time

from parts_case import X, Y, Case, contents, main, noise, write

CALL = ["tilealg", "composite", "focal_mean(A, 1)", "A=s/*.tif", "--reduce", "median", "--parts", "300", "-o",
        "out.vrt"]


def complete_files():
    """A file that is being replaced has a hidden name for a moment."""
    return {name: data for name, data in contents().items() if not name.startswith(".")} if os.path.isdir("out") else {}


def folder_state():
    return os.stat("out").st_mtime_ns if os.path.isdir("out") else None


class Kills(Case):
    def kill_until_complete(self, wanted, earlier, seed):
        """Every other run lives until it has changed the folder, so that the job ends on any machine."""
        chance, interrupted = random.Random(seed), 0
        for attempt in range(500):
            before = folder_state()
            with subprocess.Popen(CALL, stderr=subprocess.DEVNULL) as run:
                while attempt % 2 and run.poll() is None and folder_state() == before:
                    time.sleep(0.001)
                time.sleep(chance.random() * (0.01 if attempt % 2 else 0.05))
                run.kill()
            if run.returncode == 0:
                self.assertEqual(contents(), wanted)
                return interrupted
            self.assertEqual(run.returncode, -signal.SIGKILL)
            now = complete_files()
            for name, data in now.items():
                self.assertIn(data, (wanted.get(name), earlier.get(name)), name)
            if "out.vrt" in now:
                self.assertIn(now, (wanted, earlier))
            interrupted += now not in (wanted, earlier)
        self.fail("the job never ended")

    def undisturbed(self):
        self.call(CALL[1:])
        wanted = contents()
        shutil.rmtree("out")
        os.remove("out.vrt")
        return wanted

    def test_a_new_job_and_an_update(self):
        for day in range(3):
            write(f"s/2020-01-0{day + 1}.tif", noise(day, 900, 500), "uint16", at=(X + 700 * day, Y - 2000 * day))
        first = self.undisturbed()
        interrupted = self.kill_until_complete(first, {}, 1)
        shutil.move("out", "kept")
        shutil.move("out.vrt", "kept.vrt")
        write("s/2020-01-02.tif", noise(9, 900, 500), "uint16", at=(X + 700, Y - 2000))
        os.remove("s/2020-01-03.tif")
        second = self.undisturbed()
        shutil.move("kept", "out")
        shutil.move("kept.vrt", "out.vrt")
        interrupted += self.kill_until_complete(second, first, 2)
        self.assertGreater(interrupted, 0)


main()
