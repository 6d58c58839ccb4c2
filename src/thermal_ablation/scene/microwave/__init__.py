"""Microwave monitoring on MRML nodes."""
