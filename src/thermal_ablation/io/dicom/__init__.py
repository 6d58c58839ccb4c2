"""MR DICOM folders, classic or enhanced, as volumes and phase series."""
