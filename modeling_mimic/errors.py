"""The error that users are meant to read."""


class MimicError(ValueError):
    """Bad input or an unusable environment. The message is one line that names the cause."""


def first_line(error: BaseException) -> str:
    """Reduce a library's error to something that fits in one of our messages."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    return lines[0] if lines else type(error).__name__
