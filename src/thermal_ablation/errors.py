"""The exceptions that users are meant to see."""


class InputError(Exception):
    """Bad input. The message names the file or node, the cause and the remedy."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""
