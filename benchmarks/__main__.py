"""Print the benchmarks as Markdown tables: `python -m benchmarks [PRODUCT ...]`."""

import sys
from importlib import import_module

from seafret.product import registered_products

for name in sys.argv[1:] or registered_products():
    print(f"\n## {name}\n\n| What | Reference | Target | Measured |\n|---|---|---|---|", flush=True)
    for row in import_module(f"benchmarks.{name}").measure():
        print(f"| {' | '.join(row)} |", flush=True)
