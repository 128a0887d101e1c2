"""Turns the records of a snapshot in format 1 into today's.

That format knew nothing of a real login or of whether an importer starts, so the checks that need those are `unknown`.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from profready.model.records import KILLED, Output, as_stream
from profready.model.snapshot import FORMAT, BadSnapshot
from profready.model.text import decode, encode

Record = tuple[str, str]
Outputs = dict[str, dict[str, Output]]

_RECORD = re.compile("([^\0]*)\0([^\n]*)\n")
_AREA = "system"  # all files were read as one
_SECTIONS = {"files": f"files {_AREA}", "profiling_nodes": "device-nodes"}
_UNCHANGED = [
    "profready",
    "large",
    "excerpts",
    "group",
    "member",
    "holder",
    "cuda-version",
    "gpu-mode",
    "kernel-config",
    "scratch",
    "tmp-mount",
    "vulkan-library",
    "profiling-nodes",
    "image",
    "image-builder",
    "image-text",
    "kept-image",
    "conda",
    "profiler",
    "importer",
    "version",
    "chains",
]
_ACL, _NO_ACL = "-rw-rw-r--+", "-rw-rw-r-- "


def upgraded(stream: bytes) -> bytes:
    try:
        files, outputs = _parse(stream)
        if outputs["profready"].pop("format", None) != Output(0, "1"):
            raise ValueError("it does not begin as a probe's output does")
        unchanged = (_output(name, subject, *each) for name in _UNCHANGED for subject, each in outputs[name].items())
        parts = files, unchanged, _sections(outputs), _images(outputs), _device_nodes(outputs), _tools(outputs)
        return as_stream(
            [_output("profready", "format", 0, str(FORMAT)), *(record for part in parts for record in part)]
        )
    except (ValueError, TypeError) as error:
        raise BadSnapshot(f"the evidence is damaged: {error}") from error


def _output(name: str, subject: str, status: int = 0, text: str = "") -> Record:
    return f"output {name} {subject}", f"{status}\n{text}"


def _text(outputs: Outputs, name: str, subject: str = "") -> str:
    return outputs[name].get(subject, Output(0, "")).text


def _lines(outputs: Outputs, name: str) -> list[str]:
    return [line for line in _text(outputs, name).split("\n") if line]


def _parse(stream: bytes) -> tuple[list[Record], Outputs]:
    """Its records were KEY NUL VALUE NEWLINE, and a file had one for each line."""
    text = decode(stream)
    last_value = text.rfind("\0", 0, text.rfind("\n") + 1)  # what is cut off would be searched again and again
    nodes: dict[str, str] = {}
    lines: dict[str, list[str]] = defaultdict(list)
    outputs: Outputs = defaultdict(dict)
    target = ""
    for key, value in _RECORD.findall(text, 0, text.find("\n", last_value) + 1 if last_value >= 0 else 0):
        # The probe ended by running other people's programs, which must not add to what root saw.
        if "tools" in outputs["section"] and not key.startswith(("say version ", "say section probe\n")):
            continue
        if key.startswith("/"):
            number, _, line = value.partition(":")
            if number == "1":
                lines[key] = []
            lines[key].append(line)
        elif key.startswith("link "):
            target = key.removeprefix("link ")
        elif key.startswith("node ") and value:
            nodes[key.removeprefix("node ")] = f"{value} {target if value.startswith('l') else ''}"
        elif key.startswith("say ") and value:
            head, _, output = key.removeprefix("say ").partition("\n")
            name, _, subject = head.partition(" ")
            outputs[name].setdefault(subject, Output(int(value), output))
    contents = (record for path in lines for record in _content(path, lines[path], nodes.get(path, "")))
    return [*((f"node {path}", node) for path, node in nodes.items()), *contents], outputs


def _content(path: str, lines: list[str], node: str) -> Iterator[Record]:
    text = "\n".join(lines)
    # grep ended the last line even where the file did not.
    if not (text and node.startswith("f") and node.split()[5] == str(len(encode(text)))):
        text += "\n"
    for number, piece in enumerate(text.split("\0"), 1):
        yield path, f"{number}:{piece}"


def _sections(outputs: Outputs) -> Iterator[Record]:
    yield _output("listed", _AREA, 0, _text(outputs, "looked", "listed"))
    yield _output("read", _AREA, 0, _text(outputs, "looked", "read"))
    for old_name, (status, _) in (outputs["section"] | outputs["unneeded"]).items():
        name = _SECTIONS.get(old_name, old_name.replace("_", "-"))
        yield _output("began", name)
        if status != KILLED:
            yield _output("ended", name, status)


def _images(outputs: Outputs) -> Iterator[Record]:
    for path, (status, listing) in outputs["image-files"].items():
        if status or not listing or path in outputs["image-text"]:
            as_cpio = re.sub(r"(?m)^(.) (\d+) ", r"\1rw-r--r-- 1 0 0 \2 Jan 1 1970 ", listing)
            yield _output("image-files", path, status, as_cpio)
            yield _output("ended", f"image {path}")


def _device_nodes(outputs: Outputs) -> Iterator[Record]:
    status, acls = outputs["profiling-acls"].get("", Output(0, ""))
    if status:  # getfacl was missing, and these have an ACL
        yield _output("profiling-modes", "", 0, "\n".join(f"{_ACL} {path}" for path in acls.split("\n")))
    else:
        yield _output("profiling-acls", "", 0, acls)
    minors = (f"{name} {minor}" for name, (_, minor) in outputs["capability-minor"].items())
    yield _output("capability-minors", "", 0, "\n".join(minors))
    yield _output("device-majors", "", 0, f"{_text(outputs, 'capability-major')} nvidia-caps")
    mentions = (f"{path}:profiler-device" for path in _lines(outputs, "capability-mentions"))
    yield _output("capability-mentions", "", 0, "\n".join(mentions))


def _tools(outputs: Outputs) -> Iterator[Record]:
    """What root's group could write was reported as loose where that group had members, so here it has none."""
    yield from (_output("program", path) for path in _lines(outputs, "programs"))
    yield from (_output("root-group", subject) for subject in ("members", "accounts"))
    yield _output("modes", "", 0, "\n".join(f"{_NO_ACL} {path}" for path in _lines(outputs, "plain")))
    loose = [*(output.text for output in outputs["loose"].values()), *_lines(outputs, "acls")]
    findings = [*(("loose", path) for path in loose), *(("link", path) for path in _lines(outputs, "links"))]
    for tree in _lines(outputs, "scanned"):
        inside = (f"{kind} .{path.removeprefix(tree)}" for kind, path in findings if f"{path}/".startswith(f"{tree}/"))
        yield _output("tree", tree, 0, "\n".join(inside))
        yield from (_output(name, f"tree {tree}") for name in ("began", "ended"))
