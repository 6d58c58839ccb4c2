"""The panel of ThermalAblationAssessment."""
