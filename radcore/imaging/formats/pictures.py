"""PNG, JPEG and TIFF, read by Pillow. The resolution that they state is for printing, so it is no pixel size."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.geometry import Geometry
from radcore.imaging import limits
from radcore.imaging.files import File, damaged, opened
from radcore.imaging.formats.stored import rescaled
from radcore.imaging.scans import Block, Scan, Series, Wanted

if TYPE_CHECKING:
    from PIL.Image import Image

Pixels = NDArray[Any]

_PNG, _JPEG = b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff"
_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_BITS_PER_SAMPLE, _PHOTOMETRIC, _ORIENTATION = 258, 262, 274  # TIFF's and Exif's tags
_WHITE_IS_ZERO = 0
_WHITE = 255
_FAINTEST_JPEG_LEVEL = 64  # below it, a region is no brighter than the noise
_MASK_REMEDY = "Save the mask again from the program that drew it, as a PNG with the lesion white on black."


def recognises(start: bytes) -> bool:
    return start.startswith((_PNG, _JPEG, *_TIFF))


def read_image(file: File, start: bytes) -> Series:
    with _picture(file, start) as picture:
        columns, rows = picture.size

    def pixels() -> Pixels:
        with _picture(file, start) as picture:
            return _grey(picture)

    return _series(file, (rows, columns), pixels)


def read_mask(file: File, start: bytes) -> Series:
    """A label for each grey level or colour but black."""
    with _picture(file, start) as picture:
        labels, findings = _labels(picture), list[Finding]()
    if start.startswith(_JPEG) or len(np.unique(labels)) > limits.USUAL_MOST_LABELS:
        labels = _without_noise(str(file), labels)
        message = "Lossy compression has blurred its two levels, so the pixels above half the brighter were taken."
        findings.append(Finding("lossy-mask", Severity.WARNING, str(file), message, "Keep masks as PNG."))
    if labels[0, 0] and labels[0, -1] and labels[-1, 0] and labels[-1, -1] and not labels.all():
        message = "All four of its corners are marked, as if the background were the region."
        raise Refusal("inverted-mask", str(file), message, _MASK_REMEDY)
    return _series(file, labels.shape, lambda: labels, *findings)


def _series(file: File, shape: tuple[int, ...], pixels: Callable[[], Pixels], *findings: Finding) -> Series:
    def blocks(wanted: Wanted) -> Iterator[Block]:
        yield 0, rescaled(pixels()[np.newaxis], 1, 0)

    geometry = Geometry((1, shape[0], shape[1]), (1.0, 1.0, 1.0))
    scan = Scan(str(file), geometry, blocks, findings=findings, lacks_pixel_size=True)
    return Series(file.name, scan.itself, (file.name.partition(".")[0],), f"{shape[1]} × {shape[0]} pixels")


@contextmanager
def _picture(file: File, start: bytes) -> Iterator["Image"]:
    """The picture, once its header has passed the checks."""
    from PIL import Image

    with opened(file) as stream:
        data = stream.read()
    try:
        Image.open(BytesIO(data), formats=("PNG", "JPEG", "TIFF")).verify()  # PNG's checksums
        with Image.open(BytesIO(data), formats=("PNG", "JPEG", "TIFF")) as picture:
            limits.check_size(str(file), picture.size[::-1])
            _check_kind(str(file), picture, start)
            yield picture
    except Image.DecompressionBombError:
        message = f"It is larger than the limit of {limits.MAX_SIDE:,} pixels along a side."
        raise Refusal("too-many-voxels", str(file), message, "Crop it.") from None
    except (OSError, SyntaxError, ValueError, EOFError):
        raise damaged(file, "it is cut short, or is no ordinary PNG, JPEG or TIFF") from None


def _check_kind(subject: str, picture: "Image", start: bytes) -> None:
    tags = picture.getexif()
    if (pages := getattr(picture, "n_frames", 1)) > 1 and not start.startswith(_JPEG):  # a JPEG's others are previews
        remedy = "Save one page by itself, or the stack as NIfTI with its voxel size."
        raise Refusal("several-pages", subject, f"It holds {pages} pages, and no distance between them.", remedy)
    if tags.get(_ORIENTATION, 1) > 1:
        message = "It asks to be shown turned or mirrored, which some programs do and some do not."
        raise Refusal("turned-picture", subject, message, "Save the image and its mask as PNG, the same way up.")
    if start.startswith(_TIFF) and tags.get(_PHOTOMETRIC) == _WHITE_IS_ZERO:
        message = "It stores white as zero, which some programs invert and some do not."
        raise Refusal("inverted-picture", subject, message, "Save it as PNG.")
    bits = start[24] if start.startswith(_PNG) else np.max(tags.get(_BITS_PER_SAMPLE, 8))
    if bits > 8 and len(picture.getbands()) > 1:  # Pillow would drop the lower bits
        raise Refusal("not-grey", subject, f"It has several channels of {bits} bits.", "Save it in greyscale.")


def _grey(picture: "Image") -> Pixels:
    """A pixel in colour is an overlay and no intensity, so it has no value."""
    if picture.mode not in ("1", "P") and len(picture.getbands()) == 1:
        return np.array(picture)
    red, green, blue, _ = np.moveaxis(np.array(picture.convert("RGBA")), -1, 0)
    coloured = (red != green) | (red != blue)
    return np.where(coloured, np.float32("nan"), red) if coloured.any() else np.ascontiguousarray(red)


def _labels(picture: "Image") -> Pixels:
    """Grey levels and a colour palette's indices are labels as they stand. Colours are numbered from 1."""
    if picture.mode != "P" and len(picture.getbands()) == 1:
        return np.array(picture) * np.uint8(_WHITE if picture.mode == "1" else 1)
    channels = np.array(picture.convert("RGBA"))
    colours, alpha = channels[..., :3], channels[..., 3]
    if alpha.any() and not alpha.all():  # drawn on a transparent layer, perhaps in black
        colours = colours * (alpha > 0)[..., np.newaxis] if colours[alpha > 0].any() else channels[..., [3, 3, 3]]
    if picture.format == "JPEG" or not np.ptp(colours, axis=-1).any():
        return np.asarray(colours.max(axis=-1))
    if picture.mode == "P" and not np.array(picture)[~colours.any(axis=-1)].any():
        return np.array(picture)
    codes = colours @ np.array([1, 2**8, 2**16])
    return np.searchsorted(np.union1d(codes, [0]), codes)


def _without_noise(subject: str, labels: Pixels) -> Pixels:
    """The two levels that a blurred mask had. Refuses unless every pixel clearly belongs to one of them."""
    if not labels.any():
        return labels
    level = float(np.median(labels[labels > labels.max() / 2]))
    share = labels / np.float32(level)
    between = np.pad(np.abs(share - 0.5) < 0.35, 1)
    # Noise rings around an edge; a patch of another level is another label, or an image.
    has_third_level = sliding_window_view(between, (3, 3)).all(axis=(2, 3)).any()
    if level < _FAINTEST_JPEG_LEVEL or has_third_level or (np.abs(share - 0.5) < 0.1).any():
        message = (
            f"It has {len(np.unique(labels))} levels, as lossy compression, smoothing or an image gives, "
            "and they do not fall clearly into lesion and background."
        )
        raise Refusal("not-a-mask", subject, message, _MASK_REMEDY)
    return (share > 0.5) * np.uint8(_WHITE)
