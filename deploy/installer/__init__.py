"""Installs, updates and rolls back a bundle on a board. It is in the bundle, and needs only the standard library."""


class InstallError(Exception):
    """The message names the cause, and says what state the board is in."""
