"""The tabs of ThermalAblationAssessment that predict the NPV and train models."""
