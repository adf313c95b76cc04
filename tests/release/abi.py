"""abi.py check|freeze FROZEN INCLUDE LIBRARY...: holds a build to a release's ABI, or stores it.

The libraries give the SONAMEs, symbols and versions. The types come from a probe that names all
that the headers in INCLUDE declare, because a library's own debug information has its private
structs, and lacks the enums and constants. Additions pass; any other change is a break.
"""
from __future__ import annotations

import os
import re
import shlex
import subprocess
import sys
import tempfile
import xml.etree.ElementTree as xml
from pathlib import Path

# These start with their size, or only the library makes them. Any other struct is fixed.
MAY_GROW = {
    "quipu_" + name
    for name in """bank bench_figure bench_options bench_result component component_info config
    counter cpu device encoding event event_info host overflow part processor profile_row query
    regions_config request set_options topology""".split()
}

# Neither the version nor a limit is built into a caller. The size of a text buffer is.
MAY_CHANGE = re.compile(r"QUIPU_VERSION.*|(?!.*(TEXT|MESSAGE)_MAX).*_MAX")

CC = shlex.split(os.environ.get("CC", "cc"))
ABIDW = """abidw --no-corpus-path --no-comp-dir-path --no-show-locs --no-architecture
    --no-elf-needed --no-parameter-names --type-id-style hash""".split()


def output_of(*command: str | Path, folder: Path) -> str:
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def probe_source(include: Path, scratch: Path) -> str:
    """C with a variable for each function, function type, struct, enum and constant."""
    lines = [f"#include <quipu/{header.name}>" for header in sorted(include.glob("quipu/*.h"))]
    (scratch / "all.c").write_text("\n".join(lines) + "\n")
    code = output_of(*CC, f"-I{include}", "-E", "-P", "all.c", folder=scratch)
    macros = output_of(*CC, f"-I{include}", "-E", "-dM", "all.c", folder=scratch)

    for name in sorted(set(re.findall(r"\b(quipu_\w+)\s*\(", code))):
        lines.append(f"__typeof__({name}) *function_{name};")
    for kind, name in sorted(set(re.findall(r"\b(struct|enum) (quipu_\w+)\s*{", code))):
        lines.append(f"{kind} {name} *{kind}_{name};")
    for name in sorted(re.findall(r"^#define (QUIPU_\w+) (?:[-(\d]|U?INT)", macros, re.MULTILINE)):
        if not MAY_CHANGE.fullmatch(name):
            lines.append(f"enum of_{name} {{ is_{name} = (long long){name} }} constant_{name};")
    return "\n".join(lines) + "\n"


def describe_headers(include: Path, scratch: Path) -> str:
    (scratch / "probe.c").write_text(probe_source(include, scratch))
    output_of(*CC, f"-I{include}", "-g", "-shared", "-fPIC", "-nostdlib", "-o", "probe.so",
              "probe.c", folder=scratch)
    return output_of(*ABIDW, "--short-locs", "probe.so", folder=scratch)


def describe_library(library: Path, scratch: Path) -> str:
    output_of("objcopy", "--strip-debug", library, "stripped.so", folder=scratch)
    return output_of(*ABIDW, "stripped.so", folder=scratch)


def offset_of(member: xml.Element) -> int:
    return int(member.attrib["layout-offset-in-bits"])


def drop_appended_members(old: xml.Element, new: xml.Element) -> None:
    """abidiff's own rule for these would hide every other change to the same struct."""
    released = {struct.get("name"): struct for struct in old.iter("class-decl") if len(struct)}
    for struct in new.iter("class-decl"):
        before = released.get(struct.get("name"))
        if before is None or struct.get("name") not in MAY_GROW:
            continue
        appended = [member for member in struct if offset_of(member) > offset_of(before[-1])]
        for member in appended:
            struct.remove(member)
        if appended:
            struct.set("size-in-bits", before.attrib["size-in-bits"])


def added_to_released_versions(old: xml.Element, new: xml.Element) -> list[str]:
    """A program that used one would load with the older library, and then fail."""
    released = {(symbol.get("name"), symbol.get("version")) for symbol in old.iter("elf-symbol")}
    versions = {version for _, version in released if version}
    return [
        f"{symbol.get('name')} is new, and {symbol.get('version')} is released: give it a new version"
        for symbol in new.iter("elf-symbol")
        if symbol.get("version") in versions
        and (symbol.get("name"), symbol.get("version")) not in released
    ]


def keeps_to(baseline: Path, description: str, scratch: Path) -> bool:
    old, new = xml.parse(baseline).getroot(), xml.fromstring(description)
    drop_appended_members(old, new)
    (scratch / "new.abi").write_text(xml.tostring(new, encoding="unicode"))
    diff = subprocess.run(
        ["abidiff", "--no-default-suppression", "--no-added-syms", baseline, scratch / "new.abi"],
        check=False, stdout=subprocess.PIPE, text=True)
    faults = added_to_released_versions(old, new) + ([diff.stdout] if diff.returncode else [])
    name = f"{baseline.parent.name}/{baseline.name}"
    print(*faults, f"{'BROKEN' if faults else 'kept'}: {name}", sep="\n")
    return not faults


def main(verb: str, frozen: Path, include: Path, libraries: list[Path]) -> int:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        described = {frozen / "headers.abi": describe_headers(include, scratch)}
        for library in libraries:
            name = library.name.split(".")[0]
            described[frozen / f"{name}.abi"] = describe_library(library, scratch)
        if verb == "check":
            return 0 if all([keeps_to(*each, scratch) for each in described.items()]) else 1
        for baseline, description in described.items():
            baseline.write_text(description)
        return 0


if __name__ == "__main__":
    if len(sys.argv) < 4 or sys.argv[1] not in ("check", "freeze"):
        sys.exit(__doc__)
    paths = [Path(argument).absolute() for argument in sys.argv[2:]]
    try:
        sys.exit(main(sys.argv[1], paths[0], paths[1], paths[2:]))
    except FileNotFoundError as error:
        sys.exit(f"{error.filename} is missing; abidw and abidiff are in Debian's abigail-tools")
    except subprocess.CalledProcessError as error:
        sys.exit(str(error))
