"""Overlap, surface distances and margins, between masks on any two grids."""
