"""A DICOMweb archive, and the DICOM objects that radcore sends to it."""
