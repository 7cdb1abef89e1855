"""Runs a page's Python blocks for test_blocks.py. Each comes as a line of JSON, and gets [printed, failure] back."""
import contextlib
import io
import json
import sys
import traceback
import warnings

import tilealg

warnings.simplefilter("error", tilealg.ResultWarning)  # a clean job gives none
names = {"__name__": "__main__"}
for line in sys.stdin:
    failure = ""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            exec(compile(json.loads(line), "<block>", "exec"), names)
        except Exception:
            failure = traceback.format_exc()
    print(json.dumps([printed.getvalue(), failure]), flush=True)
