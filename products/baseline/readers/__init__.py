"""Readers of observations, labels and weather."""
