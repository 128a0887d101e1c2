# The room on /tmp, and how it is mounted.
read_tmp_mount() {
    local mount
    mount=$(findmnt -nr -T /tmp/. -o AVAIL,VFS-OPTIONS) || return
    record tmp-mount '' 0 "$mount"
    record tmp-inodes '' 0 "$(stat -f -c '%c %d' /tmp/.)"
}

# read_scratch MOST: the profilers' shared folders and lock files. Any user can make these, so no link is followed.
read_scratch() {
    local word='[-_.A-Za-z0-9]*' entry='%p %y %m %U %n %s %u\n' folders locks most="$1"
    set -- /tmp/nsight-compute-lock*
    exists /tmp/nvidia || exists "$1" || return 0
    folders='/tmp/nvidia(/nsight_(systems|compute))?'
    locks="/tmp/(nsight-compute-lock|nvidia/nsight_compute/lock)([.][-A-Za-z0-9]{32,})?"
    locks="$locks|/tmp/nvidia/nsight_systems/${word}SessionManager${word}[.]lock$word"
    record scratch '' 0 "$(find -H /tmp -mindepth 1 -regextype posix-extended \
        -regex "$folders" -printf "$entry" -o -regex "$locks" -printf "$entry" -prune -o -prune | head -n "$most")"
    record scratch-modes '' 0 "$(ls -dln /tmp/nvidia /tmp/nvidia/nsight_systems /tmp/nvidia/nsight_compute)"
}
