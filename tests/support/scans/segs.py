"""A SEG that radcore wrote, as other programs read it."""

import highdicom as hd
import numpy as np
from pydicom import dcmread

from tests.support.needs import dicom_errors


def marked_pixels(path):
    """By instance UID and frame number, the rows and columns that highdicom finds marked. The file must be valid."""
    assert dicom_errors(path) == []
    seg, marked = hd.seg.segread(path), {}
    for at, group in enumerate(seg.PerFrameFunctionalGroupsSequence, 1):
        [source] = group.DerivationImageSequence[0].SourceImageSequence
        if len(pixels := np.argwhere(seg.get_stored_frame(at))):
            marked[source.ReferencedSOPInstanceUID, source.get("ReferencedFrameNumber")] = pixels
    return marked


def marked_values(path, sources):
    """The stored values of the source images' pixels that the SEG marks, sorted."""
    images, values = {ds.SOPInstanceUID: ds for ds in map(dcmread, sources)}, []
    for (instance, frame), pixels in marked_pixels(path).items():
        stored = images[instance].pixel_array
        values += (stored[frame - 1] if frame else stored)[tuple(pixels.T)].tolist()
    return sorted(values)


def marked_positions(path):
    """Where highdicom puts each marked pixel in the patient."""
    seg, positions = hd.seg.segread(path), []
    seg.setdefault("FrameOfReferenceUID", "1.2.3")  # highdicom places no frame without one
    for at in range(1, seg.NumberOfFrames + 1):
        placed = hd.spatial.PixelToReferenceTransformer.for_image(seg, frame_number=at)
        positions.append(placed(np.argwhere(seg.get_stored_frame(at))[:, ::-1]))
    return np.concatenate(positions)
