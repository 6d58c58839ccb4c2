"""Pictures of microwave monitoring."""
