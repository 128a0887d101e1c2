# Hiding a manifest, also from its package's next upgrade.

# divert --add|--remove PATH HIDDEN. Old dpkg lacks --no-rename, and new dpkg only warns without it.
divert() {
    limited 25 dpkg-divert --quiet --local --divert "$3" "$1" "$2" || return
    # Hiding is a step of its own, but what an upgrade put in the hidden place comes back here.
    if [ "$1" = --remove ]; then unhide "$2" "$3"; fi
}

# hide PATH HIDDEN
hide() {
    if exists "$1"; then mv -fT "$1" "$2"; fi
}

# Where an upgrade has brought the file back, the hidden copy is the older one.
unhide() {
    if exists "$1"; then
        rm -f "$2"
    elif exists "$2"; then
        mv -T "$2" "$1"
    fi
}
