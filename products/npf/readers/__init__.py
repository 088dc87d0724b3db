"""Readers of size distributions and labels."""
