"""The one error that users are meant to see."""


class InputError(ValueError):
    """A file, option or config that cannot be used. The message is one line and names the cause."""


def describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, InputError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return "there is not enough memory for it"
    return f"unexpected {type(error).__name__}: {' '.join(str(error).split())}"
