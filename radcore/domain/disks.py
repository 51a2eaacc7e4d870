"""What a disk cannot do: lock files across a network, or on Windows take every name."""

import os
import re
import sys
from functools import lru_cache
from pathlib import Path, PureWindowsPath

from radcore.domain.findings import Refusal

ON_WINDOWS = sys.platform == "win32"

_NETWORK_SYSTEMS = re.compile(
    r"(fuse\.)?(nfs\d?|cifs|smb\w*|afpfs|webdav|davfs|sshfs|rclone|s3fs|gcsfuse|gvfsd-fuse"
    r"|afs|ceph(-fuse)?|glusterfs|lustre|gpfs|beegfs|panfs)"
)
_DRIVE_REMOTE = 4
_DEVICE = r"(?i)(con|prn|aux|nul|conin\$|conout\$|com[1-9¹²³]|lpt[1-9¹²³]) *(\..*)?"


@lru_cache(maxsize=1024)
def is_on_network(path: Path) -> bool:
    """Whether the path, which need not exist, lies on a share, a mapped drive or a network mount."""
    real = os.path.realpath(path)
    if sys.platform == "win32":
        import ctypes

        drive = PureWindowsPath(real.replace("\\\\?\\UNC\\", "\\\\").removeprefix("\\\\?\\")).drive
        return drive.startswith("\\\\") or ctypes.windll.kernel32.GetDriveTypeW(drive + "\\") == _DRIVE_REMOTE
    import psutil

    os.access(f"{real}/.", os.F_OK)  # an automounter mounts a share only once something looks inside it
    # Of two mounts at one place the later hides the earlier, as a share does its automounter.
    systems = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    system = next((systems[place] for place in (Path(real), *Path(real).parents) if place in systems), "")
    return bool(_NETWORK_SYSTEMS.fullmatch(system))


def check_file_name(path: str | Path, subject: str = "") -> None:
    """Refuses a path that Windows would take for a device or a hidden stream, or would store under another name."""
    if not ON_WINDOWS:
        return
    whole = PureWindowsPath(path)
    for name in whole.parts[bool(whole.anchor) :]:
        if device := re.fullmatch(_DEVICE, name):
            cause = f'it keeps "{device[1]}" for a device'
        elif sign := re.search(r'[<>:"|?*\x00-\x1f]', name):
            cause = f"it forbids {sign[0]!r}"
        elif name != ".." and name.endswith((".", " ")):
            cause = "it drops a last dot or space"
        else:
            continue
        message = f'Windows cannot have a file or folder named "{name}", because {cause}.'
        raise Refusal("bad-name", subject or str(path), message, "Give it another name.")
