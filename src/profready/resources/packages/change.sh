# Packages from the host's own repositories, through apt, dnf, yum or pacman.

# Every function here needs this first. needrestart would restart the services of running jobs.
find_manager() {
    set -f
    export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 NEEDRESTART_MODE=l
    for MANAGER in apt-get dnf yum pacman; do
        if [ -x "/usr/bin/$MANAGER" ]; then return 0; fi
    done
    echo 'this host has none of apt, dnf, yum and pacman'
    return 1
}

# quietly PROGRAM...: shows the end of its output if it fails.
quietly() {
    local output
    output=$(limited 1500 "$@" 2>&1) && return
    printf '%s\n' "$output" | tail -n 8
    return 1
}

# Prints what went wrong. apt takes a server that it cannot reach for a mere warning.
refresh() {
    local output
    case $MANAGER in
    apt-get)
        if output=$(limited 1500 apt-get -q update 2>&1); then
            printf '%s\n' "$output" | grep '^W: Failed to fetch'
        else
            printf '%s\n' "$output" | tail -n 8
        fi
        ;;
    pacman) quietly pacman -Sy --noconfirm ;;
    *) quietly "$MANAGER" -q clean expire-cache && quietly "$MANAGER" -q -y makecache ;;
    esac
}

installed() {
    case $MANAGER in
    apt-get) dpkg-query -W -f '${db:Status-Status} ${binary:Package}\n' |
        sed -E "/^(not-installed|config-files) /d; s/.* //; s/:$(dpkg --print-architecture)\$//" ;;
    pacman) pacman -Qq ;;
    *) rpm -qa --qf '%{NAME}\n' ;;
    esac
}

# offered PRODUCT: lines of "NAME VERSION WHAT-TO-ASK-FOR".
offered() {
    case $MANAGER in
    apt-get) apt-cache pkgnames "$1" | xargs -r apt-cache madison | awk '$NF == "Packages" { print $1, $3, $1 "=" $3 }' ;;
    pacman) pacman -Sl | awk '{ print $2, $3, $2 }' ;;
    *) limited 300 "$MANAGER" -q list --showduplicates "$1*" | tr -s ' ' '\n' |
        awk 'name { print name, $0, name "-" $0; name = "" } /^nsight-/ && sub(/\.[a-z][a-z0-9_]*$/, "") { name = $0 }' ;;
    esac
}

# choose PRODUCT VERSION...: of the first version on offer, a package with the version in its name if there is one,
# since no upgrade replaces that; and then one without a GUI.
choose() {
    local offers version name choice
    offers=$(offered "$1" | grep -E "^$1(-cli)?(-[0-9.]+)? " | sort -rV -k 2,2)
    shift
    for version; do
        version=$(echo "$version" | sed 's/\./[.]/g')
        for name in '[^ ]*-cli-[0-9.]+' '[^ ]*-[0-9.]+' '[^ ]*-cli' '[^ ]*'; do
            choice=$(printf '%s\n' "$offers" | grep -E -m 1 "^$name ([0-9]+:)?${version}[^0-9]") || continue
            echo "${choice##* }"
            return
        done
    done
    return 1
}

rehearse() {
    case $MANAGER in
    apt-get) apt-get -s install --no-install-recommends -- "$1" ;;
    pacman) pacman -S --noconfirm --print-format 'Inst %n' -- "$1" ;;
    *) limited 300 "$MANAGER" install --assumeno --setopt=install_weak_deps=False -- "$1" ;;
    esac 2>&1
}

# Reads a rehearsal, and gives the names of all that would be added, upgraded or removed.
touched() {
    case $MANAGER in
    apt-get | pacman) awk '/^(Inst|Remv) / { print $2 }' ;;
    *) awk '/^Installing:$/, /^Transaction Summary/ {
        if ($1 == "replacing") { sub(/\.[^.]*$/, "", $2); print $2 } else if (/^ [^ ]/) print $1 }' ;;
    esac
}

# add_profiler RECORD PRODUCT VERSION...: only ever adds packages, so that removing them undoes it.
add_profiler() {
    local record="$1" complaint package rehearsal names before name
    shift
    find_manager || return
    complaint=$(refresh) # one broken repository need not be ours
    if ! package=$(choose "$@" 2>/dev/null); then
        # That is an answer, and no failure, unless a repository could not be asked.
        if [ -z "$complaint" ]; then
            echo '(none on offer)' >>"$record"
            return
        fi
        echo "$complaint${NL}no repository that answers offers $1 $2, or another version that suits this host"
        return 1
    fi
    rehearsal=$(rehearse "$package")
    names=$(printf '%s\n' "$rehearsal" | touched) before=$(installed)
    if [ -z "$names" ]; then
        printf '%s\n' "$rehearsal" | tail -n 5
        echo "$package cannot be installed, or is installed already and not usable"
        return 1
    fi
    for name in $names; do
        case $name in
        nvidia-nsight*) ;;
        *nvidia* | libcuda[0-9]* | cuda-drivers* | cuda-compat*)
            echo "$package would bring a change to the driver, $name, so it was not installed"
            return 1
            ;;
        esac
        if is_listed "$name" "$before"; then
            echo "$package would upgrade or replace $name, which cannot be undone; upgrade that first"
            return 1
        fi
    done
    printf '%s\n' "$names" >>"$record" || return
    case $MANAGER in
    apt-get) add_packages --no-install-recommends -- "$package" ;;
    pacman) add_packages -- "$package" ;;
    *) add_packages --setopt=install_weak_deps=False -- "$package" ;;
    esac
}

add_packages() {
    case $MANAGER in
    apt-get) quietly apt-get -qy --no-remove -o DPkg::Lock::Timeout=120 -o Dpkg::Options::=--force-confold install "$@" ;;
    pacman) quietly pacman -S --noconfirm --needed "$@" ;;
    *) quietly "$MANAGER" -y install "$@" ;;
    esac
}

# missing PACKAGE...: those that nothing installed provides. Asking for the others again would upgrade them.
missing() {
    local package
    for package; do
        case $MANAGER in
        apt-get) dpkg-query -W -f '${db:Status-Status}\n' -- "${package%%[=/]*}" | grep -qx installed ;;
        pacman) pacman -T -- "${package#*/}" ;;
        *) rpm -q -- "$package" || rpm -q --whatprovides -- "$package" ;;
        esac >/dev/null 2>&1 || echo "$package"
    done
}

# The package manager's lower half removes only what it is told to, and refuses what another package needs.
can_remove() {
    case $MANAGER in
    apt-get) dpkg --no-act --purge -- "$@" ;;
    pacman) pacman -R --print -- "$@" ;;
    *) rpm -e --test -- "$@" ;;
    esac >/dev/null 2>&1
}

erase() {
    case $MANAGER in
    apt-get) quietly dpkg --purge -- "$@" ;;
    pacman) quietly pacman -Rn --noconfirm -- "$@" ;;
    *) quietly rpm -e -- "$@" ;;
    esac
}

# remove_packages RECORD: all at once where nothing else needs any, else one by one until none will go.
remove_packages() {
    local ours package
    [ -e "$1" ] || return 0
    find_manager || return
    while ours=$(installed | grep -xF -f "$1"); do
        # shellcheck disable=SC2086 # a name a line
        if can_remove $ours; then
            erase $ours || return
        else
            for package in $ours; do
                if can_remove "$package"; then erase "$package" || return; fi
            done
        fi
        [ "$(installed | grep -xF -f "$1")" != "$ours" ] || break
    done
    rm -f "$1"
}

# add_named PACKAGE...: with all that they recommend, as the host's settings have it.
add_named() {
    local complaint
    complaint=$(refresh)
    add_packages -- "$@" && return
    printf '%s\n' "$complaint"
    return 1
}

# ask_manager FUNCTION ARGUMENT...: outside a transaction. It must get to its end even if the controller goes away.
ask_manager() {
    local output
    trap '' HUP INT PIPE
    umask 022
    output=$(find_manager && "$@" 2>&1)
    reply packages '' $? "$output"
}
