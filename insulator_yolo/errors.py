"""The error that the command line prints without a traceback."""


class InputError(ValueError):
    """A file or value from the user cannot be used. The message names it and the fix."""
