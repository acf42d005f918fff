"""The 4,000 published runs: 5 policies × 4 scenarios × 4 miss rates × 50 seeds."""

from reporting import cpu_seconds, finish, report

from rsm.agent import Episodes
from rsm.perception import Independent, ViewCone
from rsm.verification import PUBLISHED
from rsm.world import SCENARIOS


def run(seeds: range, shared: bool) -> None:
    for seed in seeds:
        explored = Episodes(seed)
        for rate in (0, 0.1, 0.2, 0.3):
            for policy in PUBLISHED.values():
                for scenario in SCENARIOS.values():
                    episodes = explored if shared else Episodes(seed)
                    episodes.run(policy, scenario, ViewCone(Independent(rate), seed))


report("4,000 runs", cpu_seconds(lambda: run(range(50), True)), "CPU s", 2)
baseline = 10 * cpu_seconds(lambda: run(range(5), False))
report("baseline: each exploring anew (a tenth of them, scaled)", baseline, "CPU s")
finish()
