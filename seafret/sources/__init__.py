"""Fetchers. They bring bytes and never look inside them: that is the readers' work."""
