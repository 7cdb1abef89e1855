"""Writes the C source of tilealg._native, with cffi, from what the compiler makes of the public headers and frontend.h.

    generate.py OUT.c COMPILER INCLUDE_FOLDER...
"""
import pathlib
import re
import subprocess
import sys
import tempfile

import cffi

INCLUDE = '#include <tilealg/tilealg.h>\n#include "frontend/frontend.h"\n'
SYSTEM_HEADERS = "math.h", "stdbool.h", "stddef.h", "stdint.h"  # cffi knows their types already


def preprocess(compiler: str, folders: list[str], *flags: str) -> str:
    with tempfile.TemporaryDirectory() as empty:
        for name in SYSTEM_HEADERS:
            pathlib.Path(empty, name).touch()
        command = [compiler, "-E", "-P", "-nostdinc", "-D__attribute__(x)=", *flags,
                   *(f"-I{folder}" for folder in (empty, *folders)), "-x", "c", "-"]
        return subprocess.run(command, input=INCLUDE, text=True, stdout=subprocess.PIPE, check=True).stdout


def constants(macros: str) -> str:
    """Declares the macros that are whole numbers or text. The compiler fills in their values."""
    numbers = re.findall(r"^#define (TA_(?!PP_)\w+) (?:[-\d<() ]+|INT32_M\w+)$", macros, re.M)
    texts = re.findall(r'^#define (TA_\w+) ".*"$', macros, re.M)
    return "".join([f"#define {name} ...\n" for name in sorted(numbers)] +
                   [f"static char *const {name};\n" for name in sorted(texts)])


def main(out: str, compiler: str, *folders: str) -> None:
    builder = cffi.FFI()
    builder.cdef(preprocess(compiler, list(folders)) + constants(preprocess(compiler, list(folders), "-dM")))
    builder.set_source("tilealg._native", INCLUDE)
    builder.emit_c_code(out)
    pathlib.Path(out).touch()  # cffi leaves an unchanged file as it is, and the build would then never be done


if __name__ == "__main__":
    main(*sys.argv[1:])
