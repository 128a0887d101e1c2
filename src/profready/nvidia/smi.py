"""What only nvidia-smi knows."""

import re

from profready.model.evidence import Evidence, Section
from profready.model.files import Unread
from profready.model.policy import Policy
from profready.model.script import Script
from profready.model.snapshot import Snapshot
from profready.nvidia import releases
from profready.resources import PROBING

_READ = Script.beside(__file__, "smi.sh", PROBING)
_NO_SUCH_COMMAND = 2  # its exit status in drivers from before confidential computing


def _known_branches(policy: Policy) -> list[str]:
    return ["\n".join(releases.load(policy.releases).known_branches)]


CUDA_VERSION = Evidence(sections=(Section("cuda-version", _READ, "read_cuda_version", _known_branches),))
GPU_MODES = Evidence(sections=(Section("gpu-modes", _READ, "read_gpu_modes"),))


def cuda_version(snapshot: Snapshot) -> str | None:
    snapshot.require("cuda-version", "asking nvidia-smi for the CUDA version")
    version = re.search(r"\d+\.\d+", snapshot.value("cuda-version"))
    return version[0] if version else None


def gpu_mode(snapshot: Snapshot, subject: str) -> str:
    """Its lines on `vgpu`, `confidential` or `devtools`; none where there was no reason to ask."""
    snapshot.require("gpu-modes", "asking nvidia-smi whether the GPU is virtual or confidential")
    answer = snapshot.outputs("gpu-mode").get(subject)
    if answer and answer.status not in (0, _NO_SUCH_COMMAND):
        raise Unread(f"cannot tell whether the GPU is virtual or confidential: nvidia-smi exits with {answer.status}")
    return answer.text if answer else ""
