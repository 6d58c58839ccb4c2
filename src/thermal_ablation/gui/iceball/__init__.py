"""The panel of IceballSegmentation."""
