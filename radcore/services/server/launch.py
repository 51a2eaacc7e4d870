"""Starts the dashboard's server."""

import os
import runpy
import sys
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from radcore.domain.findings import Refusal
from radcore.domain.resources import APP_FOLDER
from radcore.services.server import exposure
from radcore.services.studies.lifecycle import warn_of_network_workspace


def run_dashboard(
    port: int | None, address: str, workspace: Path | None, data_roots: Sequence[Path], sign_in: Path | None
) -> None:
    """Serves until stopped. Refuses to listen beyond this machine without sign-in."""
    secrets_file = sign_in or _usual_secrets_file()
    if exposure.sign_in_settings(_read_secrets(secrets_file) if secrets_file else {}) is None:
        if sign_in:
            raise Refusal("sign-in-incomplete", str(sign_in), "It has no [auth] table.", "See docs/deployment.md.")
        exposure.require_own_address(address)

    if workspace:
        os.environ["RADCORE_WORKSPACE"] = str(workspace.resolve())
    warn_of_network_workspace()
    if data_roots:
        os.environ["RADCORE_DATA_ROOTS"] = os.pathsep.join(str(root.resolve()) for root in data_roots)
    command = ["streamlit", "run", str(APP_FOLDER / "app.py"), "--server.address", address]
    if port:
        command += ["--server.port", str(port)]
    if secrets_file:
        command += ["--secrets.files", str(secrets_file.resolve())]
    sys.argv = command
    runpy.run_module("streamlit", run_name="__main__")  # in this process, so that killing the command stops the server


def _usual_secrets_file() -> Path | None:
    """Where ``streamlit run`` would find sign-in, the nearest place first."""
    candidates = (folder / ".streamlit" / "secrets.toml" for folder in (APP_FOLDER, Path.cwd(), Path.home()))
    return next(filter(Path.is_file, candidates), None)


def _read_secrets(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8"))
    except ValueError as error:
        raise Refusal("sign-in-unreadable", str(path), f"It is not valid TOML: {error}.", "Correct it.") from None
