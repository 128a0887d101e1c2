# set-capability NAME MODIFY MODE OWNER:GROUP [ACL]
# Makes the device node of one of the NVIDIA driver's capabilities. Whoever can read the node has the capability.
set -eu
PATH=/usr/sbin:/usr/bin:/sbin:/bin
settings=/proc/driver/nvidia/capabilities/$1
[ -e "$settings" ] || exit 0

major=$(sed -n 's/^ *\([0-9]*\) nvidia-caps$/\1/p' /proc/devices)
minor=$(sed -n "s/^$1  *//p" /proc/driver/nvidia-caps/sys-minors)
node=/dev/nvidia-caps/nvidia-cap${minor:?the driver gives it no number}
new=/dev/nvidia-caps/.$1.$$
trap 'rm -f "$new"' EXIT
[ -d /dev/nvidia-caps ] || install -d -m 755 /dev/nvidia-caps
if [ -n "$major" ]; then
    mknod -m 0 "$new" c "$major" "$minor"
else # only a node that is there, or NVIDIA's own program, can tell the device's number
    [ -e "$node" ] || nvidia-modprobe -f "$settings"
    (umask 777 && cp -RL "$node" "$new")
fi
chown "$4" "$new"
chmod "$3" "$new"
[ -z "${5-}" ] || setfacl --set "$5" "$new"
# While this is 1, nvidia-modprobe gives the node back to root whenever a program uses the GPU.
echo "DeviceFileModify: $2" >"$settings"
mv -f "$new" "$node"
[ ! -e /sys/fs/selinux/enforce ] || restorecon "$node" || :
