"""Every figure in docs/benchmarks.md. One module a product, each with a `measure()` that yields rows."""
