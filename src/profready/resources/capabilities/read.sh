# Who can open the device nodes that grant profiling, and whose file opens them again at each boot.

read_device_nodes() {
    exists /proc/driver/nvidia/capabilities/profiler-device || exists /dev/nvhost-prof-gpu ||
        exists /usr/local/lib/profready/set-capability || return 0
    set -- /dev/nvidia-caps/nvidia-cap* /dev/nvhost-prof-gpu /dev/nvhost-dbg-gpu
    record profiling-nodes '' 0 "$(stat -c '%n %a %u %g %t %T %U:%G' -- "$@")"
    if has getfacl; then
        record profiling-acls '' 0 "$(getfacl --skip-base --absolute-names --numeric --no-effective -- "$@")"
    else
        record profiling-modes '' 0 "$(ls -dln -- "$@")" # shows at least that there is an ACL
    fi
    if [ -e /proc/driver/nvidia-caps/sys-minors ]; then
        record capability-minors '' 0 "$(grep -E '^(profiler|trace)-' /proc/driver/nvidia-caps/sys-minors)"
        record device-majors '' 0 "$(grep nvidia /proc/devices)"
        read_boot_files
    fi
}

# What runs at boot, and the scripts that it names: each word in them that may mean a capability.
read_boot_files() {
    local scripts
    set -- /etc/udev/rules.d/*.rules /etc/systemd/system/*.wants/*.service /etc/tmpfiles.d/*.conf \
        /etc/modprobe.d/*.conf /etc/rc.local /etc/rc.d/rc.local /etc/crontab /etc/cron.d/*
    scripts=$(grep -shE -D skip '^[^#]*(ExecStart|RUN|@reboot)|^(install nvidia|/)' -- "$@" |
        grep -oE '/(usr/local|opt|root|etc)/[^ "]*')
    record capability-mentions '' 0 "$(with_lines "$scripts" capabilities_named "$@")"
}

# Prints "FILE:WORD" for the last such word in each line that is no comment. The rest of a line may be secret.
capabilities_named() {
    local word='(profiler|trace)-(device|context)|nvidia-cap[0-9]+'
    grep -sIHoE -D skip -d skip "^[^#]*($word)" -- "$@" | sed -E "s/:.*($word)\$/:\\1/"
}
