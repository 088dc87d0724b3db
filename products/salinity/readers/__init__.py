"""Readers of casts and of grids."""
