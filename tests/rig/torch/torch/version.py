from __future__ import annotations

# The launcher writes the machine's version here.
__version__ = "0.0.0"
cuda: str | None = None
hip: str | None = "7.2.53211"
