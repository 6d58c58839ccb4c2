"""Thermal dose from temperature, and dose models fitted to observed lesions."""
