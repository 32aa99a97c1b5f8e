"""Check that wheels hold each source file once, under annotate_app, and nothing else.

Usage: python check_wheels.py CHECKOUT WHEEL...
"""

import subprocess
import sys
from collections import Counter
from pathlib import Path
from zipfile import ZipFile

# These are at the top of the repository, and are installed inside annotate_app.
LINKED_FOLDERS = ["configs", "db", "exports", "migrations"]


def expected_files(checkout: Path) -> dict[str, bytes]:
    """Return the content of each committed source file, by its name in a wheel."""
    command = ["git", "ls-files", "annotate_app", *LINKED_FOLDERS]
    listing = subprocess.run(command, cwd=checkout, check=True, capture_output=True, text=True)
    files = {}
    for name in listing.stdout.splitlines():
        if not (checkout / name).is_symlink():
            name_in_wheel = "annotate_app/" + name.removeprefix("annotate_app/")
            files[name_in_wheel] = (checkout / name).read_bytes()
    return files


def faults_of(wheel: ZipFile, expected: dict[str, bytes]) -> list[str]:
    """Return a line for each file that is missing, changed, doubled or not meant to be there."""
    counts = Counter(name for name in wheel.namelist() if ".dist-info/" not in name)
    faults = [f"lacks {name}" for name in expected if name not in counts]
    for name, count in counts.items():
        if name not in expected:
            faults.append(f"should not hold {name}")
        elif count > 1:
            faults.append(f"holds {name} {count} times")
        elif wheel.read(name) != expected[name]:
            faults.append(f"holds a changed {name}")
    return faults


def main(checkout: str, first_wheel: str, *other_wheels: str) -> None:
    """Exit with a list of the faults, if there are any."""
    expected = expected_files(Path(checkout))
    lines = []
    for path in (first_wheel, *other_wheels):
        with ZipFile(path) as wheel:
            lines += [f"{path} {fault}" for fault in faults_of(wheel, expected)]
    if lines:
        sys.exit("\n".join(lines))
    print(f"Each wheel holds the {len(expected)} source files, and nothing else.")


if __name__ == "__main__":
    main(*sys.argv[1:])
