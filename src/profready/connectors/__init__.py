"""Connectors for pyinfra. It imports these whenever it starts, so they load the rest of profready only when used."""
