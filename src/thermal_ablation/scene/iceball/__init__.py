"""IceballSegmentation in the scene."""
