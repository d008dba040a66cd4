"""The one error that users are meant to see."""


class InputError(Exception):
    """Bad input. The message names the place, the cause and the remedy."""
