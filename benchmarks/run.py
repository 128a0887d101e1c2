"""Runs every benchmark, or those named: make bench ONLY="fifty_hosts one_host". Needs what the tests' lab needs."""

import sys

import commands
import fleets
import real_size

BENCHMARKS = (
    real_size.server,
    real_size.sudo_rules,
    fleets.controller,
    fleets.fifty_hosts,
    fleets.first_apply,
    fleets.one_host,
    fleets.slow_links,
    fleets.through_openssh,
    fleets.hashed_known_hosts,
    commands.busy_host,
    commands.doctor,
    commands.rollback,
    commands.explain,
    commands.snapshots,
)

by_name = {benchmark.__name__: benchmark for benchmark in BENCHMARKS}
if unknown := set(sys.argv[1:]) - set(by_name):
    sys.exit(f"no benchmark {', '.join(unknown)}; there are {', '.join(by_name)}")
for name in sys.argv[1:] or by_name:
    by_name[name]()
