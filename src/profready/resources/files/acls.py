"""What a line of `ls -ld` says of a file's ACL."""


def has_acl(ls_line: str) -> bool:
    return ls_line[10:11] == "+"


def path_in(ls_line: str) -> str:
    """The absolute path that ends the line."""
    return ls_line[ls_line.find(" /") + 1 :]
