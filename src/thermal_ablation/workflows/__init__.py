"""Whole jobs, from inputs to a result, for every interface to call."""
