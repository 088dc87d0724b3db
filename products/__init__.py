"""One folder a product. The engine finds each through the entry-point group `seafret.products`."""
