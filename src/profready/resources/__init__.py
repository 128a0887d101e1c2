"""A folder for each thing on a host: what it means, in Python, beside how it is read and changed, in shell."""

from profready.model.script import Script

COMMON = Script.beside(__file__, "common.sh")
PROBING = Script.beside(__file__, "probing.sh", COMMON)
