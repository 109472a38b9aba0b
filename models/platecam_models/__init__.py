"""Trained models and plate formats, with their loaders."""
