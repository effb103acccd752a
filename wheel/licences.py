"""Prints the licences of the crates that are built into the command, each text once."""

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

NOTICES = ("licen", "unlicense", "copying", "copyright", "notice")


def cargo(arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments.split(), "--locked", "--all-features"], text=True)


def main() -> None:
    tree = cargo("tree --package hustings-cli --edges normal,no-proc-macro --prefix none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    host = subprocess.check_output(["rustc", "--print", "host-tuple"], text=True).strip()
    crates: defaultdict[str, list[str]] = defaultdict(list)
    for package in json.loads(cargo(f"metadata --format-version 1 --filter-platform {host}"))["packages"]:
        if package["source"] is None or (package["name"], f"v{package['version']}") not in linked:
            continue
        folder = Path(package["manifest_path"]).parent
        files = sorted(file for file in folder.iterdir() if file.is_file() and file.name.lower().startswith(NOTICES))
        texts = [file.read_text(encoding="utf-8").strip() for file in files]
        authors = ", ".join(package["authors"]) or "its contributors"
        for text in texts or [f"By {authors}. The crate names its licence, and carries no text of it."]:
            crates[text].append(f"{package['name']} {package['version']} ({package['license']})")
    print("The hustings command contains these crates. Each group is followed by a text that they carry.")
    for text, names in crates.items():
        sys.stdout.write("\n".join(["", "=" * 80, *names, "=" * 80, text, ""]))


main()
