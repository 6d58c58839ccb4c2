"""The method of "Automatic Iceball Segmentation With Adapted Shape Priors for MRI-Guided Cryoablation"."""
