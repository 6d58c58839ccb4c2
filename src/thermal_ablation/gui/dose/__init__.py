"""The panels of DoseModelFit."""
