"""``radcore pacs``."""

import typer

pacs = typer.Typer(help="Find, fetch and send DICOM over DICOMweb.", no_args_is_help=True)
