"""`rsm book` and `rsm report`."""

import os
import signal
from pathlib import Path

import click

from rsm.extras import require


@click.command()
@click.option("--only", metavar="NAME", multiple=True, help="Rerun this notebook alone.")
@click.option("--all", "every", is_flag=True, help="Rerun every notebook, changed or not.")
@click.option("--full", is_flag=True, help="Compute the recorded results again too.")
@click.option("--refresh", is_flag=True, help="Compute the records that are stale or missing.")
@click.option("--no-execute", is_flag=True, help="Build the site from the notebooks as they are.")
@click.option("--scheduler", metavar="ADDRESS", help="Run the sweeps on this Dask cluster.")
@click.option("--pdf", is_flag=True, help="Also print the book to _build/paper.pdf.")
@click.option("--jobs", type=click.IntRange(1, 1024), metavar="N", help="Use this many processes.")
@click.option("--no-site", is_flag=True, help="Update the notebooks and their results only.")
@click.option(
    "--check",
    is_flag=True,
    help="Rerun the notebooks, write nothing, and fail if their results are not the book's.",
)
def book(
    only: tuple[str, ...],
    every: bool,
    full: bool,
    refresh: bool,
    no_execute: bool,
    scheduler: str | None,
    pdf: bool,
    jobs: int | None,
    no_site: bool,
    check: bool,
) -> None:
    """Run the notebooks that changed and build the book in _build/html.

    In a folder that holds no book, the paper's sources are copied there first.
    """
    if no_execute and (only or every or full or refresh or scheduler or jobs):
        raise click.UsageError("--no-execute runs nothing, so it takes only --pdf or --no-site")
    if check and (no_execute or full or refresh or pdf):
        raise click.UsageError(
            "--check writes nothing, so it takes only --only, --jobs or --scheduler"
        )
    if no_site and pdf:
        raise click.UsageError("--pdf prints the site, so it cannot go with --no-site")
    if only and every:
        raise click.UsageError("give --only or --all, not both")
    require("site" if no_execute else "book", *["pdf"] * pdf, *["dask"] * bool(scheduler))
    from rsm.build.book import build_book, check_book
    from rsm.build.pdf import find_chromium, print_book
    from rsm.build.running import BuildError
    from rsm.paper import parameters, records

    chromium = find_chromium() if pdf else None
    run = "none" if no_execute else "all" if every or full else "changed"
    where = {"jobs": jobs, "scheduler": scheduler and parameters.address(scheduler)}
    where = {name: value for name, value in where.items() if value}
    os.environ[records.MODE] = "all" if full else "stale" if refresh else ""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if check:
            check_book(Path.cwd(), only, **where)
            click.echo("The results are the book's.")
        else:
            click.echo(build_book(Path.cwd(), only, run, not no_site, **where))
        if chromium:
            click.echo(print_book(Path.cwd(), chromium))
    except BuildError as error:
        raise click.ClickException(str(error)) from error


@click.command()
@click.argument("notebook", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The HTML file to write.",
)
def report(notebook: Path, out: Path) -> None:
    """Make one self-contained page of a NOTEBOOK that papermill has run.

    It has the run's parameters, its numbers filled in, and sliders that work offline. A sentence
    that the run does not support is left out.
    """
    require("site")
    from rsm.build.report import write_report

    write_report(notebook, out)
    click.echo(out)


COMMANDS = [book, report]
