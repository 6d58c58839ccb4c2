"""Finding cryoprobes, and the ice around them, in MR images."""
