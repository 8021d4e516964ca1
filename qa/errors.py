"""The one exception that bad input raises."""


class QAError(Exception):
    """Something that the user can put right. It names the file, the place and the cause."""
