"""The suites that run the gate camera under faults. A row that has a target says whether it was `met`."""
