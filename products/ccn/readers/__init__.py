"""Readers of optical instruments and CCN counters."""
