# Rebuilding an initramfs, and bringing the old one back. Until the fix ends, the old image keeps a hidden name.

# rebuild_image IMAGE KERNEL BUILDER DROP-IN KEEP-ORIGINAL
rebuild_image() {
    local image="$1" kernel="$2" builder="$3" drop_in="$4" keeps_original="$5" new old size earlier report
    hidden_names "$image"
    size=$(stat -c %s "$image") && earlier=$(original_of "$image") || return
    needs_room "${image%/*}" $((size * 5 / 4)) && needs_room /var/tmp $((size * 4)) || return
    if [ "$keeps_original" = yes ]; then needs_room /var/lib/profready $((size * 2)) || return; fi
    keep_image "$image" || return
    if ! report=$(build_image "$image" "$kernel" "$builder" "$new" 2>&1); then
        printf '%s failed: %s\n' "$builder" "$(printf '%s\n' "$report" | tail -n 4)"
        return 1
    fi
    if [ "$builder" = update-initramfs ]; then
        verify_image "$image" "$builder" "$drop_in" || return
    else
        verify_image "$new" "$builder" "$drop_in" && sync && mv -fT "$new" "$image" || return
        announce_image "$image" "$kernel" || return
    fi
    if [ "$keeps_original" = yes ]; then keep_original "$image" "$old" "$earlier"; fi
}

# needs_room FOLDER BYTES
needs_room() {
    local free
    free=$(($(stat -f -c '%a * %S' "$1")))
    [ "$free" -lt "$2" ] || return 0
    echo "a new initramfs needs $(($2 / 1048576 + 1)) MB in $1, which has $((free / 1048576)) MB free"
    return 1
}

# FAT has no second names, so there it takes a copy.
keep_image() {
    local new old
    hidden_names "$1"
    keep "$1" 2>/dev/null || { cp -p "$1" "$new" && sync && mv -fT "$new" "$old"; }
}

# build_image IMAGE KERNEL BUILDER DRAFT. update-initramfs replaces the image in one rename, and then tells the
# boot loader. The others build beside it.
build_image() {
    local package="${1##*/initramfs-}"
    case $3 in
    update-initramfs) limited 900 update-initramfs -u -k "$2" ;;
    dracut) limited 900 dracut --force "$4" "$2" ;;
    mkinitcpio)
        printf '%s\n' ". '/etc/mkinitcpio.d/${package%.img}.preset'" "PRESETS=(default) default_image='$4' default_uki=" |
            limited 900 mkinitcpio --preset /dev/stdin
        ;;
    esac
}

# verify_image IMAGE BUILDER DROP-IN: it is whole, can start a system, and has the drop-in just as the host has it.
verify_image() {
    local listing
    if ! listing=$(each_archive "$1" list_archive) || ! printf '%s\n' "$listing" | grep -qE ' (\./)?init( -> .*)?$'; then
        echo "$2 made an image that is not complete"
        return 1
    fi
    if [ "$(each_archive "$1" print_from_archive "${3#/}" ".$3")" != "$(cat "$3" 2>/dev/null)" ]; then
        echo "$2 did not bring the image's modprobe.d up to date; see its settings"
        return 1
    fi
}

# keep_original IMAGE OLD-IMAGE EARLIER-NAME: the image from before profready stays the original, however often we rebuild.
keep_original() {
    local original
    original=$(original_of "$1") || return
    if [ ! -e "$3" ]; then
        rm -f "$(originals_of "$1")"* && cp -p "$2" "$original.part" && sync && mv -fT "$original.part" "$original"
    elif [ "$3" != "$original" ]; then
        ln -f "$3" "$original"
    fi
}

forget_all_originals() { rm -f /var/lib/profready/*.before-*; }

# restore_image IMAGE KERNEL
restore_image() {
    local new old original
    hidden_names "$1"
    if ! original=$(original_of "$1") || [ ! -e "$original" ]; then
        echo "$1 was rebuilt a moment ago"
        return 1
    fi
    needs_room "${1%/*}" "$(stat -c %s "$original")" && keep_image "$1" || return
    cp -p "$original" "$new" && sync && mv -fT "$new" "$1" && announce_image "$1" "$2"
}

# put_image_back IMAGE KERNEL: after a fix that failed.
put_image_back() {
    local new old original
    hidden_names "$1"
    if [ ! -f "$old" ] || cmp -s "$old" "$1"; then return 0; fi
    if original=$(original_of "$1") && cmp -s "$old" "$original"; then rm -f "$original"; fi
    rm -f "$(originals_of "$1")"*.part
    mv -fT "$old" "$1" && announce_image "$1" "$2"
}

# announce_image IMAGE KERNEL: what update-initramfs does after it has made an image. Hooks such as Pop!_OS's copy it
# to where it boots from.
announce_image() {
    if [ -f "/var/lib/initramfs-tools/$2" ]; then sha1sum "$1" >"/var/lib/initramfs-tools/$2"; fi
    if [ -d /etc/initramfs/post-update.d ]; then
        limited 300 run-parts --arg="$2" --arg="$1" /etc/initramfs/post-update.d
    fi
}
