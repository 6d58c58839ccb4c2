"""MR DICOM folders, classic or enhanced, as volumes and phase series."""

DAY_S = 86_400
