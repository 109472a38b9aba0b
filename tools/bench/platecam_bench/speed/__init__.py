"""The suites that time the engine, the commands and other plate readers. A board has only these."""
