"""Blocked splits, scores, the contest, and the registry of trained models."""
