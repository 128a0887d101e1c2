# The timer that reloads the driver when the GPU is idle. A Slurm node gets there by being drained.

arm_timer() {
    limited 60 systemctl daemon-reload && limited 60 systemctl enable --quiet --now profready-activate.timer || return
    if find_slurm; then drain_node; fi
}

disarm_timer() {
    limited 60 systemctl disable --quiet --now profready-activate.timer || return
    rm -f /run/profready-activate.said
    if find_slurm; then resume_node; fi
}
