alternatives() { limited 25 update-alternatives "$@"; }

# choose_alternative NAME PROGRAM: once that program is gone, the choice is update-alternatives' own again.
choose_alternative() {
    if [ -e "$2" ]; then alternatives --set "$1" "$2"; else alternatives --auto "$1"; fi
}

# restore_alternative NAME LINK PROGRAM RECORD...: update-alternatives takes no program that is gone.
restore_alternative() {
    local name="$1" link="$2" program="$3" folder record new
    shift 3
    for folder in /var/lib/dpkg /var/lib /var/lib/rpm; do
        if [ -d $folder/alternatives ]; then break; fi
    done
    record=$folder/alternatives/$name
    # A record that has gained a line since is someone's later work, and stays.
    if [ -f "$record" ] && sed 1d "$record" | grep -qvxFe "$*"; then return; fi
    new=$folder/alternatives/.$name.profready-new
    printf '%s\n' "$@" >"$new" && mv -fT "$new" "$record" && ln -sfT -- "$program" "/etc/alternatives/$name" || return
    exists "$link" || ln -sT "/etc/alternatives/$name" "$link"
}
