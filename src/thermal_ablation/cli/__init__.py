"""The command line: arguments to engine values and files."""
