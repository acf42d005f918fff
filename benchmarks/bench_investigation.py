"""400 episodes in our own kitchen, with the reader's scores cached."""

from functools import partial

from reporting import cpu_seconds, finish, report

from rsm.investigation import Study


def play(agent: str) -> None:
    list(Study(agent).episodes(range(400)))


for agent in ("ours", "random"):
    play(agent)  # fills the cache on disk
report("400 episodes", cpu_seconds(partial(play, "ours")), "CPU s", 30)
report("baseline: exploring at random", cpu_seconds(partial(play, "random")), "CPU s")
finish()
