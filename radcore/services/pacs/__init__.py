"""Finding scans in the PACS, importing them, and sending results back."""
