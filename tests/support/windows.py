"""What Windows does differently, on any system."""

import errno
import os
from pathlib import Path


def hold_open(monkeypatch, *paths):
    """These files can now be neither moved, replaced nor removed, until they are taken out of the returned set."""
    held = set(paths)

    def guarded(call):
        def attempt(*arguments, **options):
            names = {Path(one).name for one in arguments}
            if any(path.name in names and _is_meant(path, arguments, options) for path in held):
                raise PermissionError(errno.EACCES, "The file is being used by another process")
            return call(*arguments, **options)

        return attempt

    for name in ("rename", "replace", "unlink"):
        monkeypatch.setattr(os, name, guarded(getattr(os, name)))
    return held


def _is_meant(path, arguments, options):
    return options.get("dir_fd") is not None or path in map(Path, arguments)
