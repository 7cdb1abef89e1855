"""Prints an ABI without the fields that may be added to its baseline: those past the end of a struct that may grow.

    without_new_fields.py BASELINE.abi NEW.abi

libabigail's own rule for this would also hide any other change to such a struct. It also lets a field or a type be
renamed, which breaks programs at their next build, so that fails here.
"""
import pathlib
import re
import sys
from xml.etree import ElementTree

HEADERS = pathlib.Path(__file__).resolve().parent.parent / "include"
MAY_GROW = re.compile(r"typedef struct (\w+) \{\s*size_t size;|at\W+its\W+end\.\s*\*/\s*typedef struct (\w+)")


def declared_names(path: str) -> set[str]:
    tree = ElementTree.parse(path)
    return ({f"{struct.get('name')}.{field.get('name')}" for struct in tree.iter("class-decl")
             for field in struct.iter("var-decl")} | {str(alias.get("name")) for alias in tree.iter("typedef-decl")})


def main(baseline: str, new: str) -> None:
    if lost := sorted(name for name in declared_names(baseline) - declared_names(new) if name.startswith("ta_")):
        sys.exit(f"The headers have lost {', '.join(lost)}.")
    growing = {"".join(names) for header in HEADERS.rglob("*.h") for names in MAY_GROW.findall(header.read_text())}
    old_sizes = {struct.get("name"): struct.get("size-in-bits")
                 for struct in ElementTree.parse(baseline).iter("class-decl") if struct.get("name") in growing}
    tree = ElementTree.parse(new)
    for struct in tree.iter("class-decl"):
        if size := old_sizes.get(struct.get("name")):
            added = [field for field in struct if int(field.get("layout-offset-in-bits", 0)) >= int(size)]
            for field in added:
                struct.remove(field)
            if added:
                struct.set("size-in-bits", size)
    print(ElementTree.tostring(tree.getroot(), "unicode").replace('"', "'"))


if __name__ == "__main__":
    main(*sys.argv[1:])
