"""The steps that the CLI and the DAGs share: fetch, validate, train, apply and publish.

Each step compares fingerprints first, and imports the numerical libraries only once it has work.
"""
