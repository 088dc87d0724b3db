"""The engine: it fetches, validates, trains, applies and publishes for any registered product."""

__version__ = "0.1.0"
