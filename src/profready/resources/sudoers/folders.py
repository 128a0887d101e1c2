"""Which files of an included folder sudo reads."""

from profready.model.files import Files


def included_files(host: Files, folder: str) -> list[str]:
    """A name with a dot, or with a tilde at its end, is taken for a backup and skipped."""
    return [f"{folder}/{name}" for name in host.listdir(folder) if "." not in name and name[-1] != "~"]
