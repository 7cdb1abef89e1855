"""Compiles and runs the code blocks of the manual, by the rules in docs/contributing.md, and follows its links.
It also checks that the C names in its text exist, and that the C reference leads to every exported function.

    test_blocks.py PREFIX EXAMPLES_BUILD_FOLDER [PAGE.md...]

Python blocks import the package from PYTHONPATH, and are passed over if it is not there.
"""
import importlib.util
import json
import os
import pathlib
import re
import shlex
import shutil
import subprocess
import sys
import tempfile

from practice import practice_catalog
from mock_server import offline_environment  # practice has put it on the path

ROOT = pathlib.Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"^(?: *<!-- (?P<mark>[^\n]*) -->\n+)?(?P<indent> *)(?P<fence>```+)(?P<language>\w*)[^\n]*\n"
                   r"(?P<code>.*?)^(?P=indent)(?P=fence)$", re.M | re.S)
# Directives, formulas, types, and functions on one line or with their braces on lines of their own.
FILE_SCOPE = re.compile(r"^(?:#.*|TA_FORMULA_.*(?:\n +.*)*|static .*\(.*\}|typedef .*(?:\n +.*)*(?:\n\}.*)?"
                        r"|\w.*(?:\n +.*)*\n\{\n(?:.*\n)*?\})$", re.M)
HEADERS = ["stdio.h", "stdlib.h", "string.h", "tilealg/tilealg.h",
           *(f"tilealg/radio/{header.name}" for header in ROOT.glob("include/tilealg/radio/*.h"))]
PRELUDE = "".join(f"#include <{header}>\n" for header in HEADERS)
GIVEN = "ta_flow *flow; ta_layer *layer; ta_tile *tile, *out; ta_error err; ta_status status;"
WARNINGS = ["-Wall", "-Wextra", "-Werror", "-Wno-unused-parameter"]
NOT_RUN = object()  # in place of what a block printed


class Failure(Exception):
    pass


def run(command, folder):
    done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode != 0:
        raise Failure(f"exit status {done.returncode}\n{done.stdout}{done.stderr}")
    return done.stdout


class Interpreter:
    """One Python for all the blocks of a page. It starts at the first."""

    def __init__(self, folder):
        self.folder, self.process = folder, None

    def run(self, code):
        if not importlib.util.find_spec("tilealg"):
            return NOT_RUN
        self.process = self.process or subprocess.Popen(
            [sys.executable, "-B", pathlib.Path(__file__).resolve().with_name("python_blocks.py")], cwd=self.folder,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        if self.process.poll() is None:
            print(json.dumps(code), file=self.process.stdin, flush=True)
        printed, failure = json.loads(self.process.stdout.readline() or '["", "Python has ended"]')
        if failure:
            raise Failure(printed + failure)
        return printed

    def close(self):
        if self.process:
            self.process.communicate()


def as_file(fragment, given):
    definitions = "\n".join(FILE_SCOPE.findall(fragment))
    statements = FILE_SCOPE.sub("", fragment)
    return f"{PRELUDE}{definitions}\n{GIVEN}\nint fragment(void) {{ {given} {{\n{statements}\n}} return 0; }}\n"


def check_c(code, mark, folder):
    """Returns what the block printed, or None if it is not a program that can run by itself."""
    compiler = [os.environ.get("CC", "cc"), "-std=gnu11", *WARNINGS, "block.c"]
    package = "tilealg-radio" if "<tilealg/radio/" in code else "tilealg"
    flags = shlex.split(run(["pkg-config", "--cflags", "--libs", package], folder))
    if not re.search(r"^int main\(", code, re.M):
        given = mark.removeprefix("given ") if mark.startswith("given ") else ""
        (folder / "block.c").write_text(as_file(code, given))
        includes = [flag for flag in flags if flag.startswith("-I")]
        run([*compiler, "-fsyntax-only", "-Wno-unused", "-Wno-uninitialized", *includes], folder)
        return None
    (folder / "block.c").write_text(code)
    run([*compiler, *flags, "-lm", "-o", "block"], folder)
    return run(["./block"], folder) if "int main(void)" in code else None


def check_block(language, code, mark, folder, printed, python):
    """Returns what the block printed. `printed` is that of the block before."""
    if mark.startswith("from "):
        if code not in (ROOT / mark.removeprefix("from ")).read_text():
            raise Failure(f"this is not the text {mark}")
    elif mark.startswith("save as "):
        (folder / mark.removeprefix("save as ")).write_text(code)
    elif mark == "prints":
        if printed is not NOT_RUN and code != printed:
            raise Failure(f"the block before printed:\n{printed}")
    elif mark == "run" and language == "sh":
        return run(["bash", "-euo", "pipefail", "-c", code], folder)
    elif language == "python" and mark in ("", "not run"):
        return None if mark else python.run(code)
    elif mark and not (language == "c" and mark.startswith("given ")):
        raise Failure(f"the mark `{mark}` means nothing on this block")
    return check_c(code, mark, folder) if language == "c" else None


def check_page(page, folder):
    """Yields a message for each check that fails, and None for each that passes."""
    text = page.read_text()
    printed, python = None, Interpreter(folder)
    for block in BLOCK.finditer(text):
        language, mark = block["language"], block["mark"] or ""
        if language in ("c", "python") or mark:
            code = re.sub(f"(?m)^{block['indent']}", "", block["code"])
            try:
                printed = check_block(language, code, mark, folder, printed, python)
                yield None
            except Failure as failure:
                line = text.count("\n", 0, block.start("code"))
                yield f"{page}:{line}: {failure}"
    python.close()
    yield from check_links(page)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def check_links(page):
    """Yields as check_page() does."""
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text()))
    for name, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / (name or page.name)
        found = target.exists() and (not anchor or anchor in anchors_of(target))
        yield None if found else f"{page}: the link to {name}#{anchor} leads nowhere"


def check_c_names(manual):
    """Yields as check_page() does. Only the pages for contributors may name what is private."""
    public = set(re.findall(r"\w+", "".join(header.read_text() for header in ROOT.glob("include/**/*.h*"))))
    public.update(re.findall(r"\w+", "".join(header.read_text() for header in ROOT.glob("src/**/config.h.in"))))
    for page in manual:
        if page.stem not in ("architecture", "contributing"):
            for name in sorted(set(re.findall(r"`((?:ta|TA)_\w*[^\W_])\b", BLOCK.sub("", page.read_text())))):
                yield None if name in public else f"{page}: no header has {name}"


def check_comments(header):
    """Yields as check_page() does. One comment may serve a paragraph, and a function that only reads needs none."""
    text = header.read_text()
    yield None if text.startswith("/*") else f"{header} doesn't start by saying what it is for"
    for paragraph in text.split("\n\n"):
        for name, parameters in re.findall(r"^TA_(?:API|CHECKED) [^(]*?(\w+)\(([^;]*)\);", paragraph, re.M):
            only_reads = all("const" in each or "*" not in each for each in parameters.split(","))
            yield None if only_reads or "/*" in paragraph else f"{header}: {name} has no comment"


def check_reference(prefix, page):
    """Yields as check_page() does."""
    listed = [page.parent / name for name in re.findall(r"\]\((\.\./include/[^)]*)\)", page.read_text())]
    for header in ROOT.glob("include/**/*.h"):
        yield None if any(map(header.samefile, listed)) else f"{page}: {header.name} is missing"
        yield from check_comments(header)
    described = set(re.findall(r"\w+", "".join(header.read_text() for header in listed)))
    private = set(re.findall(r"\w+", "".join(header.read_text() for header in ROOT.glob("src/frontend/*.h"))))
    symbols = run(["nm", "--dynamic", "--defined-only", *prefix.rglob("libtilealg*.so")], prefix)
    exported = re.findall(r" T (\w+)", symbols)
    yield None if exported else f"{prefix} has no shared library that exports a function"
    for name in exported:
        family = re.sub(r"^(ta_combine_(?:double|int))\d+$", r"\1", name)  # a macro declares these
        yield None if family in described or name in private else f"{page}: none of its headers has {name}"


def main(prefix, examples, *pages):
    if not importlib.util.find_spec("osgeo"):
        print("This test needs python3-gdal, to describe the scenes of its catalog.")
        return 77
    prefix = pathlib.Path(prefix).resolve()
    os.environ["PKG_CONFIG_PATH"] = str(next(prefix.rglob("tilealg.pc")).parent)
    os.environ["CMAKE_PREFIX_PATH"] = str(prefix)
    os.environ["PATH"] = os.pathsep.join([str(prefix / "bin"), os.path.abspath(examples), os.environ["PATH"]])
    outcomes = []
    with tempfile.TemporaryDirectory() as scratch, practice_catalog(pathlib.Path(scratch, "practice")) as catalog:
        environment = offline_environment(pathlib.Path(scratch), API=catalog.api)
        os.environ.clear()
        os.environ.update(environment)
        start = pathlib.Path(scratch, "start")
        shutil.copytree(ROOT / "examples", start / "examples", ignore=shutil.ignore_patterns("run"))
        run(["make_scene", "scenes", "600", "3"], start)
        for band in "blue", "green", "red", "nir":
            shutil.copy(start / "scenes" / f"d00_{band}.tif", start / f"{band}.tif")
        shutil.copy(pathlib.Path(scratch, "practice/fields.geojson"), start)
        (start / "archive").symlink_to(pathlib.Path(scratch, "practice/archive"))
        manual = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/**/*.md"))]
        for number, page in enumerate(map(pathlib.Path, pages or manual)):
            outcomes += check_page(page, shutil.copytree(start, pathlib.Path(scratch, str(number)), symlinks=True))
        if not pages:
            index = manual[0].read_text()
            outcomes += [None if f"]({page.relative_to(ROOT)})" in index else f"{page}: the README has no link to it"
                         for page in manual[1:]]
            outcomes += check_c_names(manual)
            outcomes += check_reference(prefix, ROOT / "docs/c-reference.md")
    failures = list(filter(None, outcomes))
    print(*failures, f"{len(outcomes) - len(failures)} passed, {len(failures)} failed", sep="\n")
    return 1 if failures or not outcomes else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
