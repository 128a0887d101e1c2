from lab import Host, Link, hosts, standins
from lab.standins import LIBRARIES, PCI
from scenarios import Scenario, each, verify

THOR = "/opt/nvidia/l4t-gpu-libs/openrm"
DEBIAN_ALTERNATIVES = {
    f"{LIBRARIES}/libcuda.so.1": Link("/etc/alternatives/nvidia--libcuda.so.1-x86_64-linux-gnu"),
    "/etc/alternatives/nvidia--libcuda.so.1-x86_64-linux-gnu": Link(f"{LIBRARIES}/nvidia/current/libcuda.so.1"),
    f"{LIBRARIES}/nvidia/current/libcuda.so.1": Link("libcuda.so.535.183.01"),
    f"{LIBRARIES}/nvidia/current/libcuda.so.535.183.01": "",
}


def bound_to(driver):
    return {**standins.pci_gpu(), f"{PCI}/driver": Link(f"../../drivers/{driver}")}


SCENARIOS = [
    Scenario(hosts.workstation("agreeing"), {"driver": "ok"}, says=hosts.DRIVER),
    Scenario(hosts.workstation("upgraded", standins.libraries("535.54.03")), {"driver": "manual"}, says="535.54.03"),
    Scenario(hosts.workstation("upgraded-debian", DEBIAN_ALTERNATIVES), {"driver": "manual"}, says="535.183.01"),
    Scenario(hosts.workstation("no-libcuda", f"rm {LIBRARIES}/libcuda.so.5*"), {"driver": "manual"}, says="missing"),
    Scenario(
        hosts.workstation("old-32-bit", standins.libraries("525.60", "/usr/lib/i386-linux-gnu")), {"driver": "ok"}
    ),
    Scenario(hosts.workstation("thor", f"mkdir -p {THOR}; mv {LIBRARIES}/libcuda.so* {THOR}"), {"driver": "ok"}),
    Scenario(hosts.container("without-gpus", f"rm {LIBRARIES}/libcuda.so*"), {"driver": "manual"}, says="--gpus"),
    Scenario(Host("nouveau", bound_to("nouveau")), {"driver": "manual"}, says="nouveau"),
    Scenario(Host("passed-through", bound_to("vfio-pci")), {"driver": "note"}),
    Scenario(Host("not-loaded", standins.pci_gpu()), {"driver": "manual"}, says="not loaded"),
    Scenario(Host("no-gpu"), {"driver": "skipped"}),
    Scenario(hosts.orin("orin"), {"driver": "ok"}, says="nvgpu"),
    Scenario(hosts.wsl2("wsl2"), {"driver": "ok"}, says="Windows"),
]


@each(SCENARIOS)
def test_scenario(scenario, played):
    verify(scenario, played)
