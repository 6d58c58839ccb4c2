"""Files of microwave monitoring."""
