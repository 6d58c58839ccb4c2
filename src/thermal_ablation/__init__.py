"""The engine behind the ThermalAblation extension's panels, Python interface and command line."""

__version__ = "0.1.0"
