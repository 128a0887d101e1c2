# Rebooting a host on which no one is doing anything.

# People's processes, containers and virtual machines; not our own login, nor what every login brings.
others_work() {
    local ours=' ' process=$$
    while [ "${process:-0}" -gt 1 ]; do
        ours="$ours$process "
        process=$(sed -n 's/^PPid:[[:space:]]*//p' "/proc/$process/status")
    done
    grep -sHE '^(Name|State|Uid):|^[0-9]+:[^:]*:/' /proc/[0-9]*/status /proc/[0-9]*/cgroup | awk -v ours="$ours" '
        { split($0, path, "/"); pid = path[3] }
        /status:Name:\t(sshd|sshd-session|systemd|\(sd-pam\))$/ || /status:State:\tZ/ { ignored[pid] }
        /cgroup:.*\/user@[0-9]+\.service\/(session\.slice\/|dbus\.service)/ { ignored[pid] }
        /status:Uid:/ && $2 >= 1000 && ($2 < 61184 || $2 > 65534) { works[pid] }
        /cgroup:.*\/(docker[-\/][0-9a-f]|kubepods|libpod-|lxc[.\/]|machine\.slice\/)/ { works[pid] }
        /cgroup:.*\/session-[0-9]+\.scope/ { split($0, parts, "/session-"); session[pid] = parts[2]; works[pid] }
        END {
            for (pid in session) if (index(ours, " " pid " ")) own = session[pid]
            for (pid in works)
                if (!(pid in ignored) && !index(ours, " " pid " ") && (own == "" || session[pid] != own)) print "/proc/" pid
        }'
}

# A login screen, which a system account runs, is no one's work.
gpu_jobs() {
    local process
    for process in $(gpu_users); do
        grep -qsE -e ':/system\.slice/(gdm3?|lightdm|sddm|systemd-logind)\.service$' -e ':/init\.scope$' \
            -e ':/user\.slice/user-[1-9][0-9]{0,2}\.slice/' "$process/cgroup" || echo "$process"
    done
}

may_reboot() {
    local processes running
    if [ ! -d /run/systemd/system ]; then
        echo 'profready reboots only hosts that run systemd'
        return "$REFUSED"
    fi
    processes=$({ gpu_jobs; others_work; } | sort -u)
    running=$(with_lines "$processes" describe)
    if [ -n "$running" ]; then
        echo "a reboot would end $(in_words "$running")"
        return "$BUSY"
    fi
    no_slurm_jobs
}

plan_reboot() { may_reboot && plan_drain; }

# Prints this boot's id and the Slurm node's name. That has time to leave before the host goes down,
# and until then no other run gets the lock.
reboot_host() {
    drained_if may_reboot || return
    if ! systemd-run --quiet --on-active=1 --timer-property=AccuracySec=100ms \
        flock /run/profready.lock sh -c 'systemctl reboot && sleep 600'; then
        take_back_drain
        return "$FAILED"
    fi
    echo "$(cat /proc/sys/kernel/random/boot_id) $SLURM_NODE"
}

# has_booted OLD-BOOT-ID
has_booted() {
    if [ "$(cat /proc/sys/kernel/random/boot_id)" = "$1" ]; then
        echo 'it has not gone down'
        return "$BUSY"
    fi
    case $(systemctl is-system-running) in
    running | degraded) [ -d /sys/module/nvidia ] || limited 120 modprobe nvidia || return "$FAILED" ;;
    *)
        echo 'it is still starting'
        return "$BUSY"
        ;;
    esac
}

back_to_slurm() {
    if ! is_slurm_node; then
        echo 'slurmd has not started'
        return "$BUSY"
    elif ! slurm_knows_this_boot; then
        echo 'slurmd has not reported to its controller'
        return "$BUSY"
    fi
    resume_node || return
    rmdir "${DRAIN_NOTE%/*}" 2>/dev/null || true
}
