"""DoseModelFit in the scene."""
