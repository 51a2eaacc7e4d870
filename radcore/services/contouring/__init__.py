"""Drawing, accepting and keeping contours."""
