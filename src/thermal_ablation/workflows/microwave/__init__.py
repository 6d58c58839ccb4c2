"""Whole jobs of microwave monitoring."""
