"""How large a list may be, in any format."""

MAX_BYTES = 32 * 2**20
MAX_ENTRIES = 250_000
MAX_LINE_CHARS = 2**16
