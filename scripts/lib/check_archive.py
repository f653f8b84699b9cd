"""Checks that an archive's META.json is valid, and true of the files beside it.

Usage: check_archive.py ARCHIVE
"""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import ZipFile

# Version 1.0.0 of PGXN's specification.
REQUIRED_KEYS = {"abstract", "license", "maintainer", "meta-spec", "name", "provides", "version"}
OPTIONAL_KEYS = {"description", "generated_by", "no_index", "prereqs", "release_status",
                 "resources", "tags"}

Files = dict[str, bytes]


def check_extension(name: str, entry: dict[str, str], files: Files) -> Iterator[str]:
    if missing := {entry["file"], entry["docfile"]} - files.keys():
        yield f"META.json names missing files: {sorted(missing)}"
        return
    control = dict(re.findall(r"^(\w+) *= *'(.*)'$", files[entry["file"]].decode(), re.MULTILINE))
    version = control["default_version"]
    # A release that changes no SQL raises only its third number.
    if not re.fullmatch(re.escape(version) + r"\.(0|[1-9]\d*)", entry["version"]):
        yield f"{name} is {entry['version']} in META.json, but {version} in its control file"
    if not any(re.search(rf"/{name}(--.+)?--{re.escape(version)}\.sql$", path) for path in files):
        yield f"no script leads to {name} {version}"


def check_meta(meta: dict[str, Any], files: Files) -> Iterator[str]:
    if wrong := (REQUIRED_KEYS - meta.keys()) | (meta.keys() - REQUIRED_KEYS - OPTIONAL_KEYS):
        yield f"META.json lacks, or should not have, {sorted(wrong)}"
        return
    extensions = {Path(path).stem for path in files if path.endswith(".control")}
    if extensions != meta["provides"].keys():
        yield f"META.json provides {sorted(meta['provides'])}, not {sorted(extensions)}"
        return
    for name, entry in meta["provides"].items():
        yield from check_extension(name, entry, files)
    if meta["version"] != meta["provides"][meta["name"]]["version"]:
        yield "META.json gives the release and its main extension different versions"


def check_archive(path: Path) -> Iterator[str]:
    with ZipFile(path) as archive:
        files = {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}
    if missing := {"LICENSE", "META.json", "README.md"} - files.keys():
        yield f"it lacks {sorted(missing)}"
        return
    try:
        meta = json.loads(files["META.json"])
        yield from check_meta(meta, files)
    except (ValueError, KeyError) as error:
        yield f"META.json is malformed: {error!r}"
        return
    if path.stem != f"{meta.get('name')}-{meta.get('version')}":
        yield "the committed META.json names another release"


def main(path: Path) -> int:
    problems = list(check_archive(path))
    for problem in problems:
        print(f"{path.name}: {problem}", file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
