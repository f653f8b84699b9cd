"""Builds and runs the programs that workloads need."""

import os
import subprocess
from pathlib import Path

from server import BenchError

ROOT = Path(__file__).resolve().parents[1]


def run(*command: object, owner: Path | None = None, stdin: str | None = None,
        environment: dict[str, str] | None = None) -> str:
    """With an owner, runs in that folder as its user, since a server refuses root."""
    user = owner.stat() if owner and os.geteuid() == 0 else None
    result = subprocess.run(list(map(str, command)), cwd=owner, capture_output=True, text=True,
                            input=stdin, env=environment, user=user.st_uid if user else None,
                            group=user.st_gid if user else None, check=False)
    if result.returncode != 0:
        raise BenchError(f"{command[0]} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def give_to_server(folder: Path) -> None:
    """For a folder in the scratch folder, whose owner runs the servers."""
    scratch = folder.parent.stat()
    for path in (folder, *folder.iterdir()):
        os.chown(path, scratch.st_uid, scratch.st_gid)


def build(folder: Path, name: str, *arguments: object) -> Path:
    """Compiles bench/NAME.c, with PostgreSQL's headers and libraries in reach."""
    program = folder / name
    include, server_include, lib, server_lib = run(
        os.environ["PG_CONFIG"], "--includedir", "--includedir-server", "--libdir",
        "--pkglibdir").splitlines()
    run("cc", "-O2", "-pthread", "-D_GNU_SOURCE", f"-I{ROOT}", "-o", program,
        ROOT / f"bench/{name}.c", *arguments, f"-I{include}", f"-I{server_include}",
        f"-idirafter{ROOT}/scripts/include", f"-L{lib}", f"-L{server_lib}", f"-Wl,-rpath,{lib}")
    return program


def build_driver(folder: Path, name: str, *arguments: object) -> Path:
    return build(folder, name, ROOT / "bench/driver.c", *arguments, "-lpgcommon", "-lpgport")
