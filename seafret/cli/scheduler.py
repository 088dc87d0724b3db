"""Commands that start Airflow."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from seafret.cli.common import DEFAULT_CONFIG, ConfigFile, print_table


def up(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The UI's port on 127.0.0.1.")] = 8080,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Start Airflow for this config. Ctrl-C ends it."""
    from seafret.config import load_config
    from seafret.scheduler.local import USER, LocalAirflow
    from seafret.store import open_store
    from seafret.store.format import prepare

    loaded = load_config(config)
    prepare(open_store(loaded.store))
    typer.echo("Starting Airflow, which takes about half a minute.")
    try:
        with LocalAirflow(loaded.path, port) as airflow:
            typer.echo(f"Airflow is at {airflow.url}")
            typer.echo(f"Log in as {USER}, with the password in {airflow.password_file}")
            typer.echo("Press Ctrl-C to stop.")
            airflow.wait_until(lambda: False)
    except KeyboardInterrupt:
        typer.echo("Airflow has stopped.")


def demo(
    folder: Annotated[Path, typer.Option("--dir", metavar="DIR", help="Where to work.")] = Path("seafret-demo"),
    config: Annotated[Path | None, typer.Option("-c", "--config", hidden=True)] = None,
) -> None:
    """Publish simulated data through the real scheduler."""
    from seafret.config import load_config
    from seafret.manifest import Manifest
    from seafret.pipeline.context import open_contexts
    from seafret.scheduler.demo import write_demo
    from seafret.scheduler.local import LocalAirflow
    from seafret.scheduler.watch import wait_for_publication

    typer.echo(f"Simulating inputs in {folder}.")
    loaded = load_config(write_demo(folder))
    contexts = open_contexts(loaded)
    typer.echo("Starting Airflow, which takes about half a minute.")
    with LocalAirflow(loaded.path) as airflow:
        wait_for_publication(airflow, list(loaded.series), lambda line: typer.echo(f"  {line}"))

    typer.echo(f"\nPublished in {loaded.store}, from simulated data:")
    rows = [
        (context.series.name, v.status, v.model, context.keys.version(period, v.number, v.data_file))
        for context in contexts
        for period, record in Manifest.load(context.store, context.keys.manifest).periods.items()
        for v in [record.current]
    ]
    print_table(("Series", "Status", "Model", "File"), rows)
    program = sys.argv[0] if Path(sys.argv[0]).name == "seafret" else "seafret"
    typer.echo(f"\nTo see the runs in Airflow: {shlex.join([program, 'up', '-c', str(loaded.path)])}")
