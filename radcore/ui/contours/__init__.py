"""The parts of the Contours page."""
