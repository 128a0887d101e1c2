# What every snapshot starts with.

# identify FORMAT
identify() {
    local turn tool
    record profready format 0 "$1"
    if is_root; then record profready user 0 root; fi
    if read -r turn </run/profready.lock; then record profready turn 0 "$turn"; fi
    for tool in find grep sed awk stat timeout namei; do
        has $tool || record profready refused 1 "this host lacks $tool, which profready needs"
    done
}
