# The device nodes of the driver's capabilities.

# set_capability PROGRAM ARGUMENT...: the same program that runs at each boot.
set_capability() {
    local program="$1"
    shift
    limited 25 sh -c "$program" set-capability "$@"
}

# drop_capability NAME MODIFY NODE
drop_capability() {
    local settings="/proc/driver/nvidia/capabilities/$1"
    rm -f "$3" || return
    if [ -e "$settings" ]; then echo "DeviceFileModify: $2" >"$settings"; fi
}
