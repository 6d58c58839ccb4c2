"""NPV prediction and training in the scene."""
