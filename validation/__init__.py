"""The gate: Great Expectations suites over every input and output, and the CF check."""
