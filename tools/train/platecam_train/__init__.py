"""Plate synthesiser, trainers, quantiser and evaluation."""
