# set_value PATH VALUE
set_value() {
    if ! printf '%s\n' "$2" >"$1"; then
        echo "cannot write $1"
        return 1
    fi
}
