# read_accounts [GROUP MEMBER...]: as NSS has them, so that LDAP and SSSD count.
read_accounts() {
    local entry member group
    if [ $# = 0 ]; then
        read -r group </var/lib/profready/.policy.group || return 0 # the one that the host remembers
        set -- "$group"
    fi
    entry=$(getent group -- "$1")
    record group "$1" $? "$entry"
    shift
    for member; do
        record member "$member" 0 "$(id -G -- "$member")"
    done
}
