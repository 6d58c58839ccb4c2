"""MRML nodes to engine values and back. The scene is always passed in, and nothing here needs Qt."""
