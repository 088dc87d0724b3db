"""Print the benchmarks as Markdown tables: `python -m benchmarks [PRODUCT ...]`."""

import subprocess
import sys
from importlib import import_module

from seafret.product import registered_products

match sys.argv[1:] or list(registered_products()):
    case [name]:
        print(f"\n## {name}\n\n| What | Reference | Target | Measured |\n|---|---|---|---|", flush=True)
        for row in import_module(f"benchmarks.{name}").measure():
            print(f"| {' | '.join(row)} |", flush=True)
    case names:
        # Peak memory never falls, so each product is measured in a process of its own.
        for name in names:
            subprocess.run([sys.executable, "-m", "benchmarks", name], check=True)
