# For the section "files pci": NVIDIA's devices alone, since a server has hundreds of others.
read_gpus() {
    local device name value driver_links=''
    for device in /sys/bus/pci/devices/*; do
        read -r value <"$device/vendor" || continue
        [ "$value" = 0x10de ] || continue
        for name in vendor device class; do
            if read -r value <"$device/$name"; then record_text "$device/$name" "$value"; fi
        done
        driver_links=$driver_links$device/driver$NL
    done
    read_files pci "/sys/bus/pci/devices/$NL$driver_links" ''
}

# Where a Jetson lacks the file that names its release, its core package tells.
read_l4t_package() {
    local kernel
    read -r kernel </proc/sys/kernel/osrelease
    case $kernel in
    *tegra*)
        # shellcheck disable=SC2016 # for dpkg-query
        [ -e /etc/nv_tegra_release ] || record_text /etc/nv_tegra_release "$(dpkg-query -Wf 'package ${Version}' nvidia-l4t-core)"
        ;;
    esac
}
