"""The base of every error whose message is written for the user."""


class TextflowError(Exception):
    """A failure that the user can act on. The command line prints it without a traceback."""
