"""Dose models fitted to the lesions that were seen after treatment."""
