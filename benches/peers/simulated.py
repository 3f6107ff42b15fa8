"""The engine on the simulated cloud: its cost, its growth, and how close it comes to the lower bound."""

import json
import statistics
import tempfile
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from .measure import ROOT, SCALE, header, row, run, tofu

SHAPES = ("clusters", "chain", "wide", "layered", "random")
SIZES = (1_000, 10_000, 100_000, 1_000_000)
SEEDS = range(1, 11)


def scale(*flags: object) -> dict[str, Any]:
    return dict(json.loads(run(SCALE, "--json", *map(str, flags)).output))


def growth() -> None:
    header("Shape", *(f"{size:,}" for size in SIZES), "Growth of the last step", "Peak memory")
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    cpu_plot, memory_plot = figure.subplots(1, 2)
    for shape in SHAPES:
        runs = [[scale("--shape", shape, "--resources", size, "--instant") for _ in range(3)] for size in SIZES]
        cpu = [statistics.median(it["cpu_seconds"] for it in same) for same in runs]
        memory = [max(it["peak_megabytes"] for it in same) for same in runs]
        row(shape, *(f"{seconds:.3g} s" for seconds in cpu), f"{cpu[-1] / cpu[-2]:.1f}×", f"{memory[-1]} MB")
        cpu_plot.loglog(SIZES, cpu, marker="o", label=shape)
        memory_plot.loglog(SIZES, memory, marker="o")
    cpu_plot.set(xlabel="resources", ylabel="CPU seconds")
    memory_plot.set(xlabel="resources", ylabel="peak memory, MB")
    cpu_plot.legend()
    figure.savefig(ROOT / "docs/images/cost.png", dpi=100)


def polled() -> None:
    header("Resources", "In flight", "CPU", "Peak memory", "Calls", "Simulated time", "Ratio to the lower bound")
    for size, in_flight, count in [(100_000, 0, 5), (1_000_000, 0, 3), (100_000, 512, 1), (1_000_000, 4096, 1)]:
        flags = ["--in-flight", in_flight] if in_flight else []
        runs = sorted((scale("--resources", size, *flags) for _ in range(count)), key=lambda it: it["cpu_seconds"])
        median = runs[count // 2]
        seconds, bound = median["simulated_seconds"], median["lower_bound_seconds"]
        cost = (f"{median['cpu_seconds']:.2f} s", f"{median['peak_megabytes']} MB", f"{median['calls']:,}")
        row(f"{size:,}", in_flight or "default", *cost, f"{seconds:.1f} s", f"{seconds / bound:.2f}× {bound:.0f} s")


def engine() -> None:
    shape = ("--shape", "clusters", "--resources", "10000")
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        run(SCALE, *shape, "--write-tofu", directory / "main.tf.json")
        version = tofu(directory, "version").output.splitlines()[0]
        tofu(directory, "apply", "-auto-approve")
        peer = tofu(directory, "destroy", "-auto-approve", "-refresh=false")
    if "10000 destroyed" not in peer.output:
        raise SystemExit(f"OpenTofu did not destroy all:\n{peer.output[-500:]}")
    ours = sorted((run(SCALE, *shape, "--instant") for _ in range(9)), key=lambda cost: cost.cpu_seconds)[4]
    header("Tool", "CPU", "Peak memory")
    row(version, f"{peer.cpu_seconds:.1f} s", f"{peer.megabytes:.0f} MB")
    less = f"{peer.cpu_seconds / ours.cpu_seconds:.0f} times less"
    row("teardown", f"{ours.cpu_seconds:.3f} s, {less}", f"{scale(*shape, '--instant')['peak_megabytes']} MB")


def schedule() -> None:
    header("Clusters", "Rate limits", "Lower bound", "teardown", "Worst seed", "Model: waves", "Model: serial loop")
    for clusters, flags in [(1, ""), (100, ""), (1, "--aws-limits"), (100, "--aws-limits"), (1000, "--aws-limits")]:
        sweep = ["--sweep"] if clusters == 1000 else []
        runs = [scale("--resources", clusters * 100, "--seed", seed, *flags.split(), *sweep) for seed in SEEDS]
        ours, waves, loop = (
            [it[f"{field}_seconds"] / it["lower_bound_seconds"] for it in runs]
            for field in ("simulated", "waves_model", "serial_loop_model")
        )
        bound = statistics.mean(it["lower_bound_seconds"] for it in runs)
        means = [f"{statistics.mean(ratios):.3f}×" for ratios in (ours, waves, loop)]
        name = f"{clusters:,}" + (", as a sweep" if sweep else "")
        row(name, "AWS's" if flags else "none", f"{bound:.0f} s", means[0], f"{max(ours):.3f}×", *means[1:])
