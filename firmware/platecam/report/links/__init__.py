"""The camera's connections to the outside: a broker, webhooks and the central node."""

from collections.abc import Callable

OpenGate = Callable[[str, str], None]  # by whom, and the command's id; raises PlatecamError to refuse
