"""`rsm house`."""

from collections import Counter

import click

from rsm.cli.output import json_option, say, say_json


@click.command()
@click.argument("file")
@json_option
def house(file: str, as_json: bool) -> None:
    """Check a house file, and list its rooms, furniture and objects."""
    from rsm.world import read_house

    home = read_house(file)
    plan = home.plan
    rooms: dict[str, dict[str, list[str]]] = {room: {} for room in sorted({*plan.rooms.values()})}
    for name, cell in plan.furniture.items():
        rooms[plan.rooms[cell]][name] = [item.label for item in home.items if item.place == name]
    if as_json:
        say_json({"width": plan.width, "height": plan.height, "rooms": rooms})
        return
    areas = Counter(plan.rooms.values())
    for room, pieces in rooms.items():
        say(f"{room} ({areas[room]} cells)")
        for name, labels in pieces.items():
            say(f"  {name}: {', '.join(labels)}" if labels else f"  {name}")


COMMANDS = [house]
