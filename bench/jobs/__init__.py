"""Each file here is a job of that name: a line of help, and `run(bench)`, which returns a Report."""
import importlib
import pkgutil

JOBS = {found.name: importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)}
