"""``radcore app``."""

from pathlib import Path
from typing import Annotated

import typer


def app(
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="Default: 8501, or the next free port.")] = None,
    address: Annotated[str, typer.Option(help="Any but a loopback address needs sign-in.")] = "127.0.0.1",
    workspace: Annotated[
        Path | None, typer.Option(file_okay=False, help="The folder of studies. Default: your data directory.")
    ] = None,
    data_root: Annotated[
        list[Path] | None,
        typer.Option(exists=True, file_okay=False, help="A folder on this machine that users may import from."),
    ] = None,
    sign_in: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A TOML file with OpenID Connect's [auth] table.")
    ] = None,
) -> None:
    """Open the dashboard, and print its address."""
    from radcore.services.server.launch import run_dashboard

    run_dashboard(port, address, workspace, data_root or [], sign_in)
