"""The suite that loads a central node."""
