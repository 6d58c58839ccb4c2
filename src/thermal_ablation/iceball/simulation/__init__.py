"""Simulated cryoablations. The ice comes from heat flow, and owes nothing to the segmentation's ellipsoids."""
