"""Contouring a scan."""
