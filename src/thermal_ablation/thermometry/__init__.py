"""Temperature from MR phase, by the proton resonance frequency shift, one frame at a time."""
