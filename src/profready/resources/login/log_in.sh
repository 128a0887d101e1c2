# Logs in as sshd would, and tells on standard output what came of it. It runs without rights, in an empty environment.

# pam_env takes each value as it stands, but for its quotes.
while IFS='=' read -r name value || [ -n "$name" ]; do
    value=${value%%#*}
    value=${value#[\"\']}
    command export "${name#export }=${value%[\"\']}"
done </etc/environment
echo "before-login PATH=$PATH"

# The trace tells which file sets a variable.
export PS4='+${BASH_SOURCE-}: ' BASH_XTRACEFD=3
exec 3>&1 >/dev/null
report='/usr/bin/env >&3; echo "profready: ended" >&3; exit 77'
[ -x /bin/bash ] || exec /bin/sh -lc "$report"

# Many sites set things up only for a terminal. Some then hand over to another program, which ends at once here.
/bin/bash -ilxc "$report"
[ $? = 77 ] || /bin/bash -lxc "$report"
