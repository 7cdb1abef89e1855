"""Has CMake build the library into the Python package. The variable CMAKE_ARGS gives it more options."""
import os
import pathlib
import re
import shlex
import shutil
import subprocess
import sys

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError

MODULE = "tilealg._native"
PLUGIN = "tilealg-gdal.so"
LEFT_OUT = "COMMAND", "RADIO", "TESTS", "EXAMPLES", "INSTALL"


def cmake(*arguments: str) -> None:
    if not shutil.which("cmake"):
        raise CompileError("tilealg is built by CMake, which is not installed. On Debian, "
                           "`src/cmake/setup build` installs it, and the libraries.")
    defaults = {"CMAKE_BUILD_PARALLEL_LEVEL": str(os.cpu_count() or 1)}
    if shutil.which("ninja"):
        defaults["CMAKE_GENERATOR"] = "Ninja"
    if pathlib.Path(sys.base_prefix, "conda-meta").exists():
        defaults["CMAKE_PREFIX_PATH"] = sys.base_prefix  # its Python loads its libraries before the system's
    if subprocess.run(["cmake", *arguments], env={**defaults, **os.environ}).returncode != 0:
        raise CompileError("CMake failed, and says why above")


class BuildWithCMake(build_ext):  # type: ignore[misc]
    def built(self, name: str) -> pathlib.Path:
        return pathlib.Path(self.build_temp, "python", "tilealg", name)

    def build_extension(self, extension: Extension) -> None:
        pathlib.Path(self.build_temp, "CMakeCache.txt").unlink(missing_ok=True)  # it may be another environment's
        cmake("-S", ".", "-B", self.build_temp, f"-DTILEALG_PYTHON={sys.executable}", "-DTILEALG_PYTHON_PACKAGE=ON",
              *(f"-DTILEALG_{part}=OFF" for part in LEFT_OUT), *shlex.split(os.environ.get("CMAKE_ARGS", "")))
        cmake("--build", self.build_temp, "--target", "python")
        module = pathlib.Path(self.get_ext_fullpath(extension.name))
        module.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(self.built("_native.abi3.so"), module)

    def run(self) -> None:
        super().run()
        # The library looks for the plug-in beside itself, which an editable install has moved by now.
        plugin = pathlib.Path(self.get_ext_fullpath(MODULE)).with_name(PLUGIN)
        plugin.unlink(missing_ok=True)
        if self.built(PLUGIN).exists():
            shutil.copy(self.built(PLUGIN), plugin)

    def get_source_files(self) -> list[str]:
        """What an sdist needs."""
        files = [path for folder in ("include", "src") for path in pathlib.Path(folder).rglob("*") if path.is_file()]
        return ["CMakeLists.txt", *(str(path) for path in files if path.suffix not in (".so", ".pyc"))]


setup(
    version=re.findall(r"project\(tilealg VERSION (\S+)", pathlib.Path("CMakeLists.txt").read_text())[0],
    ext_modules=[Extension(MODULE, [], py_limited_api=True)],
    cmdclass={"build_ext": BuildWithCMake},
    options={"build": {"build_base": "build/pip"}, "bdist_wheel": {"py_limited_api": "cp39"}},
)
