"""The library's messages name options as the command does. Here they become Python's keywords."""
from __future__ import annotations

import re

_ALIKE = ("area-unit bounds bounds-crs collection crs every input-scale like mask offset pack resample resolution "
          "sensor smooth stats to weights").split()
KEYWORDS = {flag: flag.replace("-", "_") + "=" for flag in _ALIKE} | {
    "classes": "classes=True", "from": "from_=", "input-crs": "input_crs=, or crs= where it is opened",
    "input-nodata": "nodata=", "nodata": "out_nodata= (nodata= in write())", "overwrite": "overwrite=True",
    "set": "the constant ", "type": "dtype=",
}

_OPTION = re.compile(r"""
    `[^`]*`                             # a whole command, which stays
  | (?<![^ (]) --(?P<flag>[a-z-]+) (?![\w/=-]|\.\w)
    (?: (?<=--set)\ |                   # its name follows
        \ (?: (?P<number>-?\d[\d.]*(?:e[-+]?\d+)?(?<!\.) | FILE)
            | (?P<pair>SCALE,OFFSET)
            | (?P<word>(?:none|area|sum|int16|(?:\w+\.)?clear)\b | '[^']*') ))?
""", re.VERBOSE)


def _keyword(found: re.Match[str]) -> str:
    if found["flag"] not in KEYWORDS:
        return found[0]
    word = found["word"] and '"{}"'.format(found["word"].strip("'"))
    return KEYWORDS[found["flag"]] + (word or found["number"] or ("(SCALE, OFFSET)" if found["pair"] else ""))


def respelled(message: str) -> str:
    """With `mask="clear"` for `--mask clear`, and so on."""
    return _OPTION.sub(_keyword, message)
