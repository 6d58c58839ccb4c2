"""Panels, and what only the running application can do."""
