"""The error that the command line shows as one line, without a traceback."""


class PlatecamError(Exception):
    """Bad input or set-up. The message names the file or key and the cause."""
