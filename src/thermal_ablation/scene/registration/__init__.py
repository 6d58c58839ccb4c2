"""ThermalAblationAssessment in the scene."""
