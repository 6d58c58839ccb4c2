"""Reports of training and evaluating NPV models."""
