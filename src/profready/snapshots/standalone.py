"""The probe as a script of its own, for a cluster's engine to run on each node."""

import json
import shlex

import msgspec

from profready.checks import Job
from profready.engine import probe
from profready.model.script import Script, compact
from profready.snapshots import snapshot_file

SCRIPT = Script.beside(__file__, "standalone.sh")
_HEADING = """#!/bin/sh
# Made by `profready probe-script`. Run it as root:  SCRIPT [FOLDER [NAME]]
# It writes FOLDER/NAME.snapshot for `profready audit --from FOLDER`, and changes nothing else.
"""


def script(job: Job, into: str) -> str:
    header = msgspec.structs.asdict(snapshot_file.header_for(job, 0)) | {"by_node": True}
    del header["name"], header["time"]  # the node knows these
    arguments = (
        probe.script(job.checks, job.policy),
        f"{snapshot_file.MAGIC}{snapshot_file.FORMAT}",
        json.dumps(header).removeprefix("{"),
        snapshot_file.END_MARK,
        "\n".join(f"s%{secret}%{hidden}%g" for secret, hidden in snapshot_file.SECRETS.items()),
        into,
    )
    return f'{_HEADING}{compact(SCRIPT)}save_snapshot {shlex.join(arguments)} "$@"\n'
