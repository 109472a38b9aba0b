"""The public name of the messages between a camera and the central node (docs/messages.md)."""

from platecam.core.protocol import *  # noqa: F403
