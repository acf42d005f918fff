"""`rsm book`."""

from pathlib import Path

import click


@click.command()
@click.option("--only", metavar="NAME", multiple=True, help="Rerun this notebook alone.")
@click.option("--full", is_flag=True, help="Compute the recorded results again too.")
@click.option(
    "--refresh", is_flag=True, help="Compute again the records that are stale or missing."
)
@click.option("--no-execute", is_flag=True, help="Build the site from the notebooks as they are.")
def book(only: tuple[str, ...], full: bool, refresh: bool, no_execute: bool) -> None:
    """Run the notebooks and build the book in _build/html."""
    if no_execute and (only or full or refresh):
        raise click.UsageError("--no-execute runs nothing, so it takes no other option")
    from rsm.paper.build import BuildError, build_book

    recompute = "all" if full else "stale" if refresh else None
    try:
        click.echo(build_book(Path.cwd(), only, recompute, execute=not no_execute))
    except BuildError as error:
        raise click.ClickException(str(error)) from error


COMMANDS = [book]
