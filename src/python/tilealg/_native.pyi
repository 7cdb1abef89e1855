"""The public C interface, which generate.py has cffi compile."""
from typing import Any

ffi: Any
lib: Any
