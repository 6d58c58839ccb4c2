"""Following a procedure as its data arrives, with the same engine code as afterwards."""
