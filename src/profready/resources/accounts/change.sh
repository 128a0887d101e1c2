# Groups and memberships, in /etc/group alone.

# A system group takes no number that a later user's own group expects.
add_group() { members_of "$1" >/dev/null || limited 25 groupadd --system -- "$1"; }

# A group that someone else has joined stays.
remove_group() {
    local members
    if members=$(members_of "$1") && [ -z "$members" ]; then limited 25 groupdel -- "$1"; fi
}

# add_member GROUP USER
add_member() { limited 25 gpasswd --add "$2" -- "$1" >/dev/null; }

remove_member() {
    case ,$(members_of "$1"), in *,"$2",*) limited 25 gpasswd --delete "$2" -- "$1" >/dev/null ;; esac
}

# Fails where there is no such group.
members_of() {
    local name members
    while IFS=: read -r name _ _ members; do
        if [ "$name" = "$1" ]; then
            printf '%s\n' "$members"
            return
        fi
    done </etc/group
    return 1
}
