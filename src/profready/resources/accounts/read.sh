# read_accounts [GROUP MEMBER...]: as NSS has them, so that LDAP and SSSD count.
read_accounts() {
    local entry member
    [ $# != 0 ] || return 0
    entry=$(getent group -- "$1")
    record group "$1" $? "$entry"
    shift
    for member; do
        record member "$member" 0 "$(id -G -- "$member")"
    done
}
