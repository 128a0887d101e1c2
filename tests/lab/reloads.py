"""A driver that namespace hosts can pretend to reload, and a host that can pretend to reboot."""

from lab import hosts
from lab.machine import OPTION
from lab.parts import Part
from lab.standins import script

PARAMS = "/proc/driver/nvidia/params"
BOOT_ID = "/proc/sys/kernel/random/boot_id"
LOAD = f"""mkdir -p /sys/module/nvidia/holders; echo {hosts.DRIVER} >/sys/module/nvidia/version
value=$(/sbin/modprobe.real --showconfig | sed -n 's/^options nvidia {OPTION}=//p' | tail -n 1)
echo "RmProfilingAdminOnly: ${{value:-1}}" >{PARAMS}; date +%s%N >>/loads"""
PRETEND = Part(
    {
        "/etc/modprobe.d/site.conf": f"options nvidia {OPTION}=0\n",
        BOOT_ID: "first\n",
        "/run/systemd/system/.keep": "",
        "/lab/rmmod": script(f"[ ! -e /on-unload ] || sh /on-unload || exit; rm -r /sys/module/$1 {PARAMS}"),
        "/lab/modprobe": script(f"[ ! -e /broken ] || exit 1\n{LOAD}"),
        "/lab/systemd-run": script("sh /lab/boot >/dev/null 2>&1 &"),
        "/lab/boot": f"[ ! -e /on-boot ] || sh /on-boot\n{LOAD}\necho second >{BOOT_ID}\n",
        "/lab/systemctl": script(
            "case $1 in is-system-running) echo running ;;\n"
            'enable | disable) /bin/systemctl.real --root=/ "$1" "$4" ;; esac'
        ),
    },
    "ln -s kmod /bin/modprobe; printf '#!/bin/sh\\nexec /bin/modprobe \"$@\"\\n' >/sbin/modprobe.real\n"
    "chmod +x /sbin/modprobe.real; mv /bin/systemctl /bin/systemctl.real; mv /lab/systemctl /lab/systemd-run /bin\n"
    "mv /lab/rmmod /lab/modprobe /sbin",
)


def is_open(host):
    return host.succeeds(f"grep -x 'RmProfilingAdminOnly: 0' {PARAMS}")
