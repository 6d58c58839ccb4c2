"""Training, evaluating and applying models of the non-perfused volume."""
