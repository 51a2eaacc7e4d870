"""This release's number, and a mark of the code itself."""

import hashlib
from functools import cache
from pathlib import Path

__version__ = "0.1.0"


@cache
def source_digest(*packages: str) -> str:
    """Changes with any edit to these packages of radcore, so that nothing cached from the old code is reused."""
    root, digest = Path(__file__).parents[1], hashlib.sha256()
    for name in sorted(path.as_posix() for package in packages for path in (root / package).rglob("*.py")):
        digest.update(Path(name).read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:8]


def kernel_digest() -> str:
    """Of the packages that hold compiled kernels, or constants that those are compiled with."""
    return source_digest("features", "imaging", "modelling")
