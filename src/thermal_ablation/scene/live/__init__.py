"""Live following in the scene."""
