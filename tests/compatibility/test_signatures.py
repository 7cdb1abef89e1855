"""The Python package keeps its released names, and their parameters' places and defaults. --list prints them all."""
import inspect
import pathlib
import sys
import unittest

import tilealg


def describe(name, member):
    """Lines such as `open 0 source` and `open * raw=False`."""
    yield name
    if inspect.isclass(member):
        for inner, value in inspect.getmembers(member):
            if not inner.startswith("_") and not hasattr(BaseException, inner):
                yield from describe(f"{name}.{inner}", value)
    elif inspect.isfunction(member):
        for place, parameter in enumerate(inspect.signature(member).parameters.values()):
            where = place if parameter.kind < parameter.VAR_POSITIONAL else "*"
            if parameter.name != "self":
                yield f"{name} {where} {parameter.replace(annotation=parameter.empty)}"


PRESENT = [line for name in sorted(tilealg.__all__) for line in describe(name, getattr(tilealg, name))]


class Signatures(unittest.TestCase):
    def test_they_are_only_added(self):
        released = set(pathlib.Path(__file__).with_name("signatures.txt").read_text().splitlines())
        self.assertEqual(released - set(PRESENT), set(), "these were released, and must stay")
        self.assertEqual(set(PRESENT) - released, set(), "append these to signatures.txt")


if "--list" in sys.argv:
    print("\n".join(PRESENT))
else:
    unittest.main()
