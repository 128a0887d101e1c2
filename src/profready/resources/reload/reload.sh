# Reloads the NVIDIA driver without harming a job. A function that does not succeed prints why, and returns one of these.
FAILED=1
BUSY=3
REFUSED=4

# NVIDIA's own, which hold the GPU and run no job. They stop in this order, and start in the reverse.
SERVICES='dcgm-exporter
nvidia-dcgm-exporter
nvidia-dcgm
dcgm
nvidia-imex
nvidia-fabricmanager
nvidia-topologyd
nvidia-gridd
nvidia-powerd
nvidia-persistenced'

# counters_are open|closed
counters_are() {
    case $(sed -n 's/^RmProfilingAdminOnly: //p' /proc/driver/nvidia/params 2>/dev/null) in
    '') return 1 ;;
    1) [ "$1" = closed ] ;;
    *) [ "$1" = open ] ;;
    esac
}

# in_words LIST
in_words() { printf '%s\n' "$1" | sed -e '6,$d' -e '5s/.*/and more/' | paste -sd , | sed 's/,/, /g'; }

# describe PROCESS...: by name only, since arguments can hold secrets.
describe() {
    local process name
    for process; do
        if read -r name 2>/dev/null <"$process/comm"; then
            printf '%s\n' "$name (pid ${process#/proc/} of $(stat -c %U "$process"))"
        fi
    done
}

is_nvidias() {
    local service
    for service in $SERVICES; do
        if grep -qs ":/system\.slice/$service\.service\$" "$1/cgroup"; then return 0; fi
    done
    return 1
}

# The processes, other than NVIDIA's services, that have one of the GPU's nodes open or mapped.
gpu_users() {
    local card process
    set -- -lname '/dev/nvidia*'
    for card in /sys/bus/pci/drivers/nvidia/*/drm/*; do
        set -- "$@" -o -lname "/dev/dri/${card##*/}"
    done
    {
        find /proc/[0-9]*/fd -maxdepth 1 \( "$@" \) -printf '%h\n'
        grep -ls ' /dev/nvidia' /proc/[0-9]*/maps
    } 2>/dev/null | cut -d / -f 1-3 | sort -u | while read -r process; do
        is_nvidias "$process" || echo "$process"
    done
}

no_gpu_users() {
    local users desktop
    users=$(with_lines "$(gpu_users)" describe)
    [ -n "$users" ] || return 0
    if desktop=$(printf '%s\n' "$users" |
        grep -E -m 1 '^(X|Xorg.*|Xwayland|gnome-shell|kwin_.*|sway|Hyprland|weston|cosmic-comp) \(pid '); then
        echo "a reload would end the desktop session of $desktop; use --reboot when no one is logged in"
        return $REFUSED
    fi
    echo "the GPU is in use by $(in_words "$users")"
    return $BUSY
}

no_slurm_jobs() {
    local jobs
    is_slurm_node || return 0
    if ! jobs=$(slurm squeue --all --noheader --nodelist="$SLURM_NODE" --format='job %i of %u' 2>&1); then
        echo "cannot ask Slurm about $SLURM_NODE: $jobs"
        return $REFUSED
    fi
    [ -n "$jobs" ] || return 0
    echo "Slurm is running $(in_words "$jobs")"
    return $BUSY
}

# dependents MODULE: those that hold it, then itself, in an order in which they can unload.
dependents() {
    local holder
    for holder in "/sys/module/$1/holders"/*; do
        if [ -e "$holder" ]; then dependents "${holder##*/}"; fi
    done
    echo "$1"
}

driver_modules() { dependents nvidia | awk '!seen[$0]++'; }

active_services() {
    local service state
    [ -d /run/systemd/system ] || return 0
    with_lines "$SERVICES" systemctl is-active | for service in $SERVICES; do
        if read -r state && [ "$state" = active ]; then echo "$service"; fi
    done
}

# same_driver_on_disk NAME...: what modprobe knows the driver by, the last being its file's name.
same_driver_on_disk() {
    local name file on_disk='' field loaded found
    for name; do
        if file=$(modinfo -n "$name" 2>/dev/null); then on_disk=$file; fi
    done
    if [ -z "$on_disk" ]; then
        echo 'the loaded driver is not on disk, so it could not be loaded again'
        return 1
    fi
    for field in version srcversion; do
        read -r loaded 2>/dev/null </sys/module/nvidia/$field || continue
        found=$(modinfo -F $field "$on_disk")
        if [ "$found" != "$loaded" ]; then
            echo "a reload would load a different driver ($field $found, not $loaded); use --reboot"
            return 1
        fi
    done
}

modules_can_load() {
    local module
    for module in $(driver_modules); do
        if [ "$module" != nvidia ] && ! modprobe --dry-run --quiet --show-depends "$module" >/dev/null; then
            echo "modprobe could not load $module again"
            return 1
        fi
    done
}

no_bound_units() {
    local services unit
    services=$(active_services)
    [ -n "$services" ] || return 0
    for unit in $(with_lines "$services" systemctl show --property=BoundBy | sed 's/^BoundBy=//' | tr ' ' '\n'); do
        if ! is_listed "${unit%.service}" "$services" && systemctl is-active --quiet -- "$unit"; then
            echo "$unit would stop with NVIDIA's services"
            return 1
        fi
    done
}

has_mig_instances() {
    set -- /proc/driver/nvidia/capabilities/gpu*/mig/gi*
    [ -e "$1" ]
}

# nothing_to_lose DRIVER-NAME...: what no waiting mends.
nothing_to_lose() {
    if [ ! -d /sys/module/nvidia ]; then
        echo 'the driver is not loaded'
    elif has_mig_instances; then
        echo 'a reload would lose the MIG instances; destroy them first, or use --reboot'
    elif same_driver_on_disk "$@" && modules_can_load && no_bound_units; then
        return 0
    fi
    return $REFUSED
}

# may_reload DRIVER-NAME...
may_reload() {
    local count
    nothing_to_lose "$@" && no_gpu_users || return
    if read -r count 2>/dev/null </sys/module/nvidia_drm/refcnt && [ "$count" != 0 ]; then
        echo 'the console or a display holds nvidia_drm; use --reboot'
        return $REFUSED
    fi
    no_slurm_jobs
}

# may_wait DRIVER-NAME...: nothing but work stands in a reload's way.
may_wait() {
    local why
    if [ ! -d /run/systemd/system ]; then
        echo 'a timer takes systemd, which does not run here'
        return $REFUSED
    fi
    why=$(may_reload "$@")
    case $? in 0 | "$BUSY") return 0 ;; esac
    printf '%s\n' "$why"
    return $REFUSED
}

# take_down SERVICES MODULES. With rmmod, as `modprobe -r` also takes other modules with it, even when it fails.
take_down() {
    local service module complaint
    for service in $1; do
        # Units that require it, such as Docker or slurmd at some sites, stay up.
        if ! limited 100 systemctl stop --job-mode=ignore-requirements "$service"; then
            echo "$service did not stop"
            return $FAILED
        fi
    done
    no_gpu_users || return
    for module in $2; do
        complaint=$(limited 60 rmmod "$module" 2>&1) && continue
        no_gpu_users || return
        echo "cannot unload $module: $complaint"
        return $FAILED
    done
}

# bring_back SERVICES MODULES: goes on after a failure, to bring back all that it can.
bring_back() {
    local service module lost=''
    for module in $(printf '%s\n' "$2" | tac); do
        [ -d "/sys/module/$module" ] || limited 120 modprobe "$module"
        [ -d "/sys/module/$module" ] || lost=$lost$NL$module
    done
    udevadm settle --timeout=30 >/dev/null 2>&1
    for module in $(driver_modules); do # the host's own rules may have loaded more
        is_listed "$module" "$2" || limited 60 rmmod "$module" 2>/dev/null
    done
    for service in $(printf '%s\n' "$1" | tac); do
        limited 200 systemctl start "$service" || lost=$lost$NL$service
    done
    [ -n "$lost" ] || return 0
    echo "$(in_words "${lost#"$NL"}") did not come back"
    return $FAILED
}

# drained_if TEST...: drains a Slurm node if the test passes, and tests again, since a job may have started just before.
drained_if() {
    local status
    "$@" || return
    is_slurm_node || return 0
    drain_node || return $REFUSED
    "$@" && return
    status=$?
    take_back_drain
    return $status
}

# reload_driver open|closed DRIVER-NAME...
reload_driver() {
    local goal="$1" services modules status
    shift
    drained_if may_reload "$@" || return
    services=$(active_services)
    modules=$(driver_modules)
    trap : TERM
    take_down "$services" "$modules"
    status=$?
    if ! bring_back "$services" "$modules"; then
        rm -f "$DRAIN_NOTE" # only a person can tell when the node is well again
        if is_slurm_node; then echo "$SLURM_NODE stays drained"; fi
        return $FAILED
    fi
    if [ $status = 0 ] && ! counters_are "$goal"; then
        echo "the driver was reloaded, but its counters are not $goal"
        status=$FAILED
    fi
    if [ $status = 0 ] && is_slurm_node; then resume_node; else take_back_drain; fi || return $FAILED
    return $status
}

# plan_reload TEST...: if the test passes, prints what a reload would do.
plan_reload() {
    local services
    "$@" && plan_drain || return
    services=$(active_services | paste -sd ' ')
    [ -z "$services" ] || echo "stop and restart $services"
    echo "unload and load $(driver_modules | paste -sd ' ')"
}

plan_drain() {
    local reason
    is_slurm_node || return 0
    reason=$(drain_reason) || return $REFUSED
    case $reason in
    '' | "$DRAIN_REASON") echo 'drain the Slurm node first, and resume it after' ;;
    *) echo "leave the Slurm node out of service ($reason)" ;;
    esac
}

# answer FUNCTION ARGUMENT...: for the controller.
answer() {
    local output
    find_slurm
    output=$("$@" 2>&1 9>&-)
    reply activation '' $? "$output"
}
