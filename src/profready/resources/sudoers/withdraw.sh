# Removes our drop-in once the site's lines that it repeats have changed, so that the site's word wins at once.

# withdraw_if_changed DROP-IN EXPECTED PATTERN PATH...: systemd does not watch while this runs, so it looks twice.
withdraw_if_changed() {
    local drop_in="$1" expected="$2"
    shift 2
    if [ "$(site_lines "$drop_in" "$@")" = "$expected" ]; then
        sleep 1
        if [ "$(site_lines "$drop_in" "$@")" = "$expected" ]; then return; fi
    fi
    if [ -e "$drop_in" ]; then
        rm -f "$drop_in"
        echo "the site's sudo settings have changed, so $drop_in was removed; profready's next apply writes it anew"
    fi
}

# site_lines DROP-IN PATTERN PATH...: of these files and folders, the statements that match.
site_lines() {
    local drop_in="$1" pattern="$2" path file
    shift 2
    for path; do
        if [ -f "$path" ]; then statements "$path"; fi
        for file in "$path"/*; do
            case ${file##*/} in *.* | *'~') continue ;; esac
            if [ -f "$file" ] && [ "$file" != "$drop_in" ]; then statements "$file"; fi
        done
    done | grep -aE "$pattern"
}

# With each continued line joined to the next.
statements() { awk '{ if (sub(/\\[ \t\r]*$/, "")) printf "%s", $0; else print } END { print "" }' "$1"; }
