"""`rsm house`."""

import json
from collections import Counter

import click


@click.command()
@click.argument("file")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
def house(file: str, as_json: bool) -> None:
    """Check a house file, and list its rooms, furniture and objects."""
    from rsm.world import read_house

    home = read_house(file)
    plan = home.plan
    rooms: dict[str, dict[str, list[str]]] = {room: {} for room in sorted({*plan.rooms.values()})}
    for name, cell in plan.furniture.items():
        rooms[plan.rooms[cell]][name] = [item.label for item in home.items if item.place == name]
    if as_json:
        click.echo(json.dumps({"width": plan.width, "height": plan.height, "rooms": rooms}))
        return
    areas = Counter(plan.rooms.values())
    for room, pieces in rooms.items():
        click.echo(f"{room} ({areas[room]} cells)")
        for name, labels in pieces.items():
            click.echo(f"  {name}: {', '.join(labels)}" if labels else f"  {name}")


COMMANDS = [house]
