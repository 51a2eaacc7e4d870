"""Documents, and their files: HTML, PDF and Word."""
