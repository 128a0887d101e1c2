# Draining this Slurm node, and resuming it. A reason that is not this one is someone else's, and stays.
DRAIN_REASON='profready: activating the NVIDIA driver option'
DRAIN_NOTE=/var/lib/profready/.drained # tells the audit of a drain that no one is left to lift
SLURM_NODE=''                          # set by find_slurm
HAS_DRAINED=''                         # set by drain_node

# Succeeds where root runs slurmd. It notes how to reach the controller, and what the node is called there.
find_slurm() {
    local comm daemon program config host
    # shellcheck disable=SC2013 # a path a line
    for comm in $(grep -slx slurmd /proc/[0-9]*/comm); do
        daemon=${comm%/comm}
        grep -qsE '^Uid:[[:space:]]0[[:space:]]' "$daemon/status" || continue
        program=$(readlink "$daemon/exe") && PATH=$PATH:${program%/*/*}/bin
        config=$(option_of "$daemon" -f)
        config=${config:-$(tr '\0' '\n' <"$daemon/environ" | sed -n 's/^SLURM_CONF=//p')}
        [ -z "$config" ] || export SLURM_CONF="$config"
        read -r host </proc/sys/kernel/hostname
        SLURM_NODE=$(option_of "$daemon" -N)
        SLURM_NODE=${SLURM_NODE:-$(slurm scontrol show aliases "${host%%.*}" 2>/dev/null | cut -d ' ' -f 1)}
        SLURM_NODE=${SLURM_NODE:-${host%%.*}}
        return 0
    done
    return 1
}

is_slurm_node() { [ -n "$SLURM_NODE" ]; }

# option_of PROCESS OPTION: its value, as the next word or in the same one.
option_of() { tr '\0' '\n' <"$1/cmdline" | sed -n -e "/^$2\$/{n;p;}" -e "s/^$2\(..*\)/\1/p"; }

slurm() { SLURM_TIME_FORMAT=%s limited 40 "$@"; }

# Prints what the controller has on the node.
show_node() {
    local about
    if ! about=$(slurm scontrol show node "$SLURM_NODE" 2>&1); then
        echo "cannot ask Slurm about $SLURM_NODE: $about" >&2
        return 1
    fi
    printf '%s\n' "$about"
}

# Prints why the node is out of service, if it is.
drain_reason() {
    local about
    about=$(show_node) || return
    printf '%s\n' "$about" | sed -n -e 's/ \[[^]]*@[^]]*\]$//' -e 's/^ *Reason=//p'
}

drain_node() {
    local reason
    reason=$(drain_reason) || return
    case $reason in '' | "$DRAIN_REASON") touch $DRAIN_NOTE || return ;; esac
    [ -z "$reason" ] || return 0
    slurm scontrol update NodeName="$SLURM_NODE" State=DRAIN Reason="$DRAIN_REASON" && HAS_DRAINED=yes
}

resume_node() {
    local reason
    reason=$(drain_reason) || return
    if [ "$reason" = "$DRAIN_REASON" ]; then
        slurm scontrol update NodeName="$SLURM_NODE" State=RESUME || return
    fi
    rm -f $DRAIN_NOTE
}

# Lifts a drain that this run began. One that a timer keeps up stays.
take_back_drain() {
    if [ -n "$HAS_DRAINED" ]; then resume_node; fi
}

# A node that is resumed before its slurmd has reported a reboot is marked down when it does.
slurm_knows_this_boot() {
    local about started booted
    about=$(show_node) || return
    started=$(printf '%s\n' "$about" | sed -n 's/.*SlurmdStartTime=\([0-9]*\).*/\1/p')
    booted=$(sed -n 's/^btime //p' /proc/stat)
    [ "${started:-0}" -ge $((booted - 2)) ]
}

lift_drain() {
    [ -e $DRAIN_NOTE ] || return 0
    find_slurm && slurm_knows_this_boot && resume_node && return
    echo "slurmd is not in touch with its controller; mend that, or resume the node yourself and remove $DRAIN_NOTE"
    return 1
}
