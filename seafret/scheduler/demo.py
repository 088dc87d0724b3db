"""Write the demo: each product's simulated inputs, and a config over them."""

import json
from collections.abc import Mapping
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from seafret.errors import UsageError
from seafret.product import Product, registered_products

HEADER = "# Written by `seafret demo`. Every input is simulated.\n"
SITE = "simulated"
SEED = 1


def write_demo(folder: Path) -> Path:
    """Return the config's path. A demo that is there already is left as it is."""
    config = folder / "seafret.toml"
    try:
        if config.exists() and config.read_text(errors="replace").startswith(HEADER):
            return config
        if folder.exists() and any(path.name != "simulated-inputs" for path in folder.iterdir()):
            raise UsageError(f"{folder} holds other files. Name a new or empty folder with --dir.")
        last = datetime.now(UTC).date() - timedelta(days=1)
        tables = [
            simulate_series(product, folder, last - timedelta(days=product.demo_days - 1), last)
            for product in registered_products().values()
        ]
        config.write_text("\n".join([HEADER, *tables]), encoding="utf-8")
    except OSError as error:
        raise UsageError(f"The demo cannot be written to {folder}: {error.strerror}. Choose another --dir.") from None
    return config


def simulate_series(product: Product, folder: Path, first: date, last: date, seed: int = SEED) -> str:
    """Write a product's inputs below a config's folder, and return the series' table as TOML."""
    inputs = Path("simulated-inputs", product.name)
    table: dict[str, Any] = resolve_name(product.simulator)(folder / inputs, first, last, seed)
    for spec in product.inputs:
        given = table.get(spec.name, [])
        for source in given if isinstance(given, list) else [given]:
            source["path"] = (inputs / source["path"]).as_posix()
    lines = [f"{key} = {_toml(value)}\n" for key, value in {"simulated": True, **table}.items()]
    return f"[{product.name}.{SITE}]\n{''.join(lines)}"


def _toml(value: object) -> str:
    if isinstance(value, Mapping):
        return f"{{ {', '.join(f'{key} = {_toml(item)}' for key, item in value.items())} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return value.isoformat() if isinstance(value, date) else json.dumps(value)
