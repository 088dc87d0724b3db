"""Assemble the commands, and turn a user's mistake into one message."""

import sys

import typer

from seafret.cli import models, pipeline, published, quarantine, scheduler, setup
from seafret.errors import SeafretError

app = typer.Typer(
    help="Keep validated, versioned environmental data products up to date.",
    epilog="Exit status: 0 done, 1 failed, 2 wrong usage or config, 3 done but a file was newly quarantined.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    *(scheduler.demo, setup.init, setup.check, scheduler.up),
    *(pipeline.run, pipeline.train, pipeline.status, published.get, published.verify),
):
    app.command()(command)
app.add_typer(models.app, name="models")
app.add_typer(quarantine.app, name="quarantine")


def main() -> None:
    try:
        app(prog_name="seafret")
    except SeafretError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(error.exit_status)
