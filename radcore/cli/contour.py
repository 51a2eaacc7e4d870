"""``radcore contour``."""

from pathlib import Path
from typing import Annotated

import typer

from radcore.cli.arguments import PixelSizeOption, SeriesOption
from radcore.cli.console import say, say_findings
from radcore.domain.findings import Refusal


def contour(
    image: Annotated[Path, typer.Argument(help="A file, DICOM folder or zip.")],
    strokes: Annotated[
        list[str],
        typer.Option(
            "--stroke",
            metavar="X,Y,Z:X,Y,Z",
            help="The ends of the lesion's long axis on one slice, in LPS millimetres. Repeat it across the slices.",
        ),
    ],
    output: Annotated[
        Path, typer.Option("-o", "--output", dir_okay=False, help="A .nii, .nii.gz, .nrrd, .seg.nrrd or .dcm file.")
    ],
    series: SeriesOption = None,
    pixel_size: PixelSizeOption = None,
) -> None:
    """Outline a lesion in 3D from one or two strokes."""
    ends = list(map(_ends, strokes))
    from radcore.services.contouring.from_strokes import write_contour

    mask, findings = write_contour(image, ends, output, series, pixel_size)
    say_findings(findings)
    slices = len(mask.voxels)
    say(f"Outlined {mask.count:,} voxels on {slices} slice{'s' * (slices > 1)}. Look at the contour before you use it.")


def _ends(text: str) -> list[tuple[float, float, float]]:
    try:
        start, stop = (map(float, point.split(",")) for point in text.replace("−", "-").split(":"))
        return [(x, y, z) for x, y, z in (start, stop)]
    except ValueError:
        remedy = "Write it as in -12.5,40,-210:8,46.5,-210."
        raise Refusal("bad-argument", f"--stroke {text}", "It is not of the form X,Y,Z:X,Y,Z.", remedy) from None
