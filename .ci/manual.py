"""Follows the manual as a newcomer would, outside the checkout. `manual.py TEARDOWN GO` names the two programs."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
TEARDOWN, GO = (Path(path).resolve() for path in sys.argv[1:])


def blocks(page: Path, language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.DOTALL | re.MULTILINE)


def shell(script: str, cwd: Path, **variables: str) -> str:
    env = os.environ | {"PATH": f"{TEARDOWN.parent}:{os.environ['PATH']}", "TEARDOWN": str(ROOT)} | variables
    ended = subprocess.run(["bash", "-euc", script], cwd=cwd, env=env, capture_output=True, text=True)
    expect(ended.returncode == 0, f"{script}\n{ended.stdout}{ended.stderr}")
    return ended.stdout + ended.stderr


def expect(holds: bool, fault: str) -> None:
    if not holds:
        sys.exit(f"the manual is wrong: {fault}")


def links_lead_somewhere() -> None:
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            expect(target.exists(), f"{page.name} links to {path}")
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
            anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
            expect(not anchor or anchor in anchors, f"{page.name} links to {path}#{anchor}")


def commands_parse_and_every_flag_is_described() -> None:
    lines = [line for page in PAGES for block in blocks(page, "sh") for line in block.splitlines()]
    for command in (line for line in lines if line.startswith("teardown ")):
        # An unknown flag is refused before this one is reached.
        shell(re.split(r" +[#|>]", command)[0] + " --help", ROOT)
    manual = "".join(page.read_text() for page in PAGES)
    for command in ("plan", "destroy", "explain", "status", "sweep"):
        for flag in re.findall(r"^ +(?:-\w, )?(--[\w-]+)", shell(f"teardown {command} --help", ROOT), re.MULTILINE):
            expect(flag in manual or flag == "--help", f"{command} {flag} is described nowhere")


def a_provider_from_the_guide_conforms(scratch: Path) -> None:
    guide = ROOT / "docs/plugins.md"
    (create, test), crate = blocks(guide, "sh"), scratch / "acme"
    shell(create, scratch)
    provider, bed, command = blocks(guide, "rust")
    expect(len(provider.splitlines()) < 200, "the provider of plugins.md has 200 lines or more")
    expect(command == (ROOT / "examples/custom-command/src/main.rs").read_text(), "plugins.md has another command")
    for name, code in (("src/lib.rs", provider), ("tests/conformance.rs", bed)):
        expect(code == (ROOT / "examples/provider" / name).read_text(), f"plugins.md differs from the example's {name}")
        (crate / name).write_text(code)
    shutil.copy(ROOT / "Cargo.lock", crate)
    expect("test conforms ... ok" in shell(test, crate), "the conformance test did not run")

    installer, *programs = blocks(ROOT / "docs/embedding.md", "rust")
    expect(installer == (ROOT / "examples/installer/src/main.rs").read_text(), "embedding.md differs from the example")
    (crate / "examples").mkdir()
    for code in programs:
        (crate / "examples/embedding.rs").write_text(code)
        shell("cargo run --example embedding", crate)


def the_go_package_passes_its_tests_and_follows_a_run(scratch: Path) -> None:
    here = Path(shutil.copytree(ROOT / "examples/files-plugin", scratch / "go"))
    (here / "scratch/red-build").mkdir(parents=True)
    variables = {"XDG_STATE_HOME": str(here), "GOCACHE": str(here / "cache"), "CGO_ENABLED": "0"}
    checks = f"""test -z "$('{GO.with_name("gofmt")}' -l .)"; '{GO}' vet ./...; '{GO}' test -count=1 ."""
    shell(checks, ROOT / "examples/go", **variables)
    output = shell(f"'{GO}' run ./cmd/destroy --config '{here}/teardown.toml'", ROOT / "examples/go", **variables)
    expect('deleted "directory" "red-build"' in output and "outcome: clean" in output, output)
    expect(not (here / "scratch/red-build").exists(), "the Go example deleted nothing")


links_lead_somewhere()
commands_parse_and_every_flag_is_described()
with tempfile.TemporaryDirectory() as directory:
    the_go_package_passes_its_tests_and_follows_a_run(Path(directory))
    a_provider_from_the_guide_conforms(Path(directory))
