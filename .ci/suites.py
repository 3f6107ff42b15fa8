"""Reads `cargo metadata`, and prints the names of the integration tests outside the packages given as arguments."""

import json
import sys


def main() -> None:
    packages = [package for package in json.load(sys.stdin)["packages"] if package["name"] not in sys.argv[1:]]
    names = {target["name"] for package in packages for target in package["targets"] if "test" in target["kind"]}
    print(*sorted(names), sep="\n")


if __name__ == "__main__":
    main()
