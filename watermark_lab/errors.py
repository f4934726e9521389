"""The one error that users are meant to see."""


class InputError(ValueError):
    """A file, option or config that cannot be used. The message is one line and names the cause."""
