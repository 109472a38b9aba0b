"""Plain values that the other packages pass: plates, frames, events, list entries, the configuration, the protocol."""
