"""The base of every error whose message is written for the user."""


class TextflowError(Exception):
    """A failure that the user can act on. The command line prints it without a traceback."""


def refuse_newer(
    what: object, version: int, known: int, error: type[TextflowError] = TextflowError
) -> None:
    """Raise if `what`, such as a file, has a later `version` of its format than this code knows."""
    if version > known:
        raise error(f"{what} was made by a newer textflow-kit. Upgrade to open it.")
