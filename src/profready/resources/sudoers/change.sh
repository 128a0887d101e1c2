# The systemd units that watch the site's sudoers.

# watch_sudoers PATH-UNIT-TEXT
watch_sudoers() {
    printf %s "$1" >/etc/systemd/system/profready-sudoers.path &&
        limited 60 systemctl enable --quiet profready-sudoers.path profready-sudoers.service &&
        limited 60 systemctl restart profready-sudoers.path
}

unwatch_sudoers() {
    if [ -d /run/systemd/system ]; then limited 60 systemctl stop profready-sudoers.path 2>/dev/null; fi
    rm -f /etc/systemd/system/profready-sudoers.path /etc/systemd/system/multi-user.target.wants/profready-sudoers.*
}
