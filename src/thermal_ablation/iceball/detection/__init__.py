"""Finding cryoprobes in the baseline scan."""
