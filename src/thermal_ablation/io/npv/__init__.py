"""Cohort tables, models and training checkpoints of NPV prediction."""
