"""Drawing contours: from a stroke across a lesion to its mask."""
