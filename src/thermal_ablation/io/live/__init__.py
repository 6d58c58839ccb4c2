"""Files that are still arriving, and the record of a running procedure."""
