"""Trainers for the paper's stages: the cascade, the linear verifiers and the SVM tree."""
