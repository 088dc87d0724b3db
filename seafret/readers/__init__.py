"""Layouts that several products share. A reader gives UTC, stated units and NaN for missing."""
