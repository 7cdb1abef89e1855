"""Released command lines still run, and every subcommand keeps its options."""
import pathlib
import re
import shutil
import subprocess
import sys

HERE = pathlib.Path(__file__).resolve().parent
sys.path += [str(HERE.parent / "cli"), str(HERE.parent / "radio")]
sys.argv[1:2] *= 2  # each of the two harnesses takes the path of a program

from baseband import mark5b, save  # noqa: E402
from harness import X, Y, Case, main, np, sentinel2, write  # noqa: E402
from skies import Sky  # noqa: E402


def options():
    """Lines such as `tilealg calc --type VALUE`."""
    def usage(*words):
        return subprocess.check_output([*words, "--help"], text=True)

    for program in "tilealg", "tilealg-radio":
        for command in re.findall(r"^  (\w+) ", usage(program).split("Commands:")[1].split("Options:")[0], re.M):
            text = usage(program, command)
            for letter, name, value in re.findall(r"^  (?:(-\w), )?(--[\w-]+)( [A-Z\[])?", text, re.M):
                for spelling in filter(None, (letter, name)):
                    yield f"{program} {command} {spelling}" + " VALUE" * bool(value)


class Commands(Case):
    def test_the_lines_run(self):
        sentinel2("scene", 6)
        shutil.copytree("scene", ".", dirs_exist_ok=True)
        write("image.tif", np.arange(1, 17).reshape(4, 2, 2))
        for name in "20200105_red", "20200105_nir", "20200213_red", "20200213_nir":
            write(f"dates/{name}.tif", [1, 2])
        tables = {"samples": ["x,y,carbon", *(f"{X + i * 7 % 40 * 9},{Y - 9 * i},{i + 1}" for i in range(40))],
                  "scenes": ["date,red,nir", "2020-01-05,dates/20200105_red.tif,dates/20200105_nir.tif"],
                  "model": ["station,start,c0", "A,0,0", "B,0,0"]}
        for name, rows in tables.items():
            pathlib.Path(f"{name}.csv").write_text("\n".join(rows))
        save("c.m5b", mark5b(np.zeros((80000, 1), np.uint8), 2, 400))
        Sky().write("sky.uvfits")
        done = subprocess.run([HERE / "commands.sh"], capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr[-2000:])

    def test_options_are_only_added(self):
        released, present = set((HERE / "options.txt").read_text().splitlines()), set(options())
        self.assertEqual(released - present, set(), "these were released, and must stay")
        self.assertEqual(present - released, set(), "append these to options.txt, and a use of each to commands.sh")


main()
