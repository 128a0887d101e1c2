"""Two generations of each program, since they differ in small ways."""

from lab import Part
from lab.packages import debian_13

RELEASES = {"debian-12": Part, "debian-13": debian_13}
