# The images that the next boot may use, and those that profready has rebuilt: the driver and modprobe.d in each.

IMAGE_FILES='((modprobe\.d/|nvidia).*\.conf|conf/modules|/nvidia[^/]*\.ko(\.[a-z]+)?)( (->|link to) .*)?$'

# Of a listing, prints those files and all that their links may lead to. A file's several names come in a row.
# shellcheck disable=SC2016 # for awk
FOLLOW_LINKS='
function base(path) { sub(/.*\//, "", path); return path }
/^[-hl]/ {
    line[++count] = $0
    split($0, ends, / (->|link to) /)
    name[count] = base(ends[1]); sub(/^.*:[0-9]+ |^.* [0-9][0-9][0-9][0-9] /, "", name[count])
    target[count] = base(ends[2])
    if (names_left-- <= 0) { file++; names_left = $2 - 1 }
    file_of[count] = file
    if ($0 ~ ENVIRON["IMAGE_FILES"]) wanted[file]
}
END {
    for (depth = 0; depth < 8; depth++)
        for (n = 1; n <= count; n++)
            if (file_of[n] in wanted || name[n] in linked) { wanted[file_of[n]]; linked[target[n]] }
    for (n = 1; n <= count; n++) if (file_of[n] in wanted) print line[n]
}'

read_images() {
    local builder kept folder release running newest='' image
    [ -e /proc/driver/nvidia ] || grep -qsx 0x10de /sys/bus/pci/devices/*/vendor || return 0
    for builder in update-initramfs dracut mkinitcpio; do
        if has $builder; then record image-builder $builder 0 ''; fi
    done
    for kept in /var/lib/profready/*.before-*; do
        if [ -e "$kept" ]; then record kept-image "$kept" 0 ''; fi
    done
    read -r running </proc/sys/kernel/osrelease
    for folder in $(newest_first /lib/modules/*); do
        release=${folder##*/}
        image=$(image_of "$release") || continue
        newest=${newest:-$release}
        if [ "$release" = "$newest" ] || [ "$release" = "$running" ]; then
            section "image $image" read_image "$image" "$release" boots
        elif has_original "$image"; then
            section "image $image" read_image "$image" "$release" ''
        fi
    done
}

newest_first() {
    if [ $# = 1 ]; then printf '%s\n' "$1"; else printf '%s\n' "$@" | sort -rV; fi
}

# image_of RELEASE
image_of() {
    local package="$1" image
    if [ -r "/lib/modules/$1/pkgbase" ]; then read -r package <"/lib/modules/$1/pkgbase"; fi
    for image in "/boot/initrd.img-$1" "/boot/initramfs-$package.img" "/boot/initrd-$1" /boot/*/"$1"/initrd /efi/*/"$1"/initrd; do
        if [ -s "$image" ]; then
            printf '%s\n' "$image"
            return
        fi
    done
    return 1
}

has_original() {
    set -- "$(originals_of "$1")"*
    [ -e "$1" ]
}

# read_image IMAGE RELEASE ROLE
read_image() {
    if has_original "$1" && [ -e "$(original_of "$1")" ]; then
        record image "$1" 0 "$2 $3 ours"
    else
        record image "$1" 0 "$2 $3"
    fi
    if [ ! -r "$1" ]; then
        record image-files "$1" 1 'that takes sudo'
    elif has cpio || has bsdtar; then
        record_listing "$1" 4>&1 | record_image_text image-text "$1"
    else
        ask_lister "$1"
    fi
}

# One unpacking feeds both the listing and, on descriptor 4, the contents. Other files may hold keys, and stay inside.
split_archive() {
    { tee /dev/fd/5 | print_from_archive '*modprobe.d/*.conf' '*nvidia*.conf' '*conf/modules' >&4; } 5>&1 | list_archive
}

record_listing() {
    local listing wanted
    if ! listing=$(each_archive "$1" split_archive 2>&1); then
        record image-files "$1" 1 "${listing##*"$NL"}"
        return
    fi
    wanted=$(printf '%s\n' "$listing" | grep -E "$IMAGE_FILES")
    record image-files "$1" 0 "$wanted"
    if printf '%s\n' "$wanted" | grep -qE '^(l|-[^ ]* +[2-9]).*modprobe\.d/'; then
        record_linked_files "$1" "$(printf '%s\n' "$listing" | IMAGE_FILES=$IMAGE_FILES awk "$FOLLOW_LINKS")"
    fi
}

# record_linked_files IMAGE LISTING: seldom needed, since it unpacks the image again.
record_linked_files() {
    local names
    record image-linked-files "$1" 0 "$2"
    names=$(printf '%s\n' "$2" | grep -vE '^l|\.ko(\.[a-z]+)?$' | sed -E -e 's/^([^ ]+ +){8}//' -e 's/ link to .*//' -e 's/[][*?\\]/?/g')
    with_lines "no-such-file$NL$names" each_archive "$1" print_from_archive | record_image_text image-linked-text "$1"
}

# record_image_text NAME IMAGE. The controller cuts this up by the files' sizes, so every byte must stay one byte.
record_image_text() {
    local text
    text=$(tr '\0' '\1' && echo .)
    record "$1" "$2" 0 "${text%.}"
}

# A distribution's own lister gives only names.
ask_lister() {
    local lister names
    for lister in lsinitramfs lsinitrd lsinitcpio; do
        if has $lister && names=$($lister "$1"); then
            record image-names "$1" 0 "$(printf '%s\n' "$names" | grep '/nvidia[^/]*\.ko')"
            return
        fi
    done
    record image-files "$1" 1 'that takes cpio or bsdtar'
}
