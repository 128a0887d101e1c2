"""Shorthands for the tests of inventories."""

from pathlib import Path

import pytest

from profready.inventories.loading import InventoryError, load_targets


def write(name, content, mode=0o644):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    path.chmod(mode)
    return name


def load(source, data=(), limit=(), group_data=(), extra_vars=()):
    sources = source if isinstance(source, list) else [str(source)]
    return load_targets(sources, dict(data), limit, group_data, extra_vars)


def names(source, **options):
    """Each host's data, by name."""
    return {host.name: host.data for host in load(source, **options)}


def refusal(source, **options):
    with pytest.raises(InventoryError) as caught:
        load(source, **options)
    return str(caught.value)
