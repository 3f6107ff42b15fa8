//! Runs the real engine on a large simulated graph, from discovery to verified report.

use std::{
    collections::HashSet,
    error::Error,
    fs::File,
    io::{BufWriter, Write},
    path::{Path, PathBuf},
    process::ExitCode,
    time::{Duration, Instant},
};

use clap::Parser;
use serde::Serialize;
use serde_json::json;
use teardown_benches::{
    bound::{self, Bound},
    models, saved,
    shapes::Shape,
    usage,
};
use teardown_core::{CancellationToken, Outcome, Provider, Sweep};
use teardown_sim::{Cloud, Part, RateLimit, Weather, openshift};

/// Runs the real engine on a large simulated graph, and prints its cost beside the least possible time.
#[derive(Parser)]
struct Args {
    /// How resources hold each other
    #[arg(long, value_enum, default_value = "clusters")]
    shape: Shape,
    /// How many resources, up to 10 million
    #[arg(long, default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    resources: u32,
    /// Take the graph from a file written by `teardown plan --out`, in place of a shape
    #[arg(long, value_name = "FILE", conflicts_with_all = ["shape", "resources"])]
    plan: Option<PathBuf>,
    /// Seeds the graph, the deletion times and the jitter
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Deletion times vary by up to this percentage around their estimates
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u8).range(0..=100))]
    spread: u8,
    /// Apply AWS's rate limits
    #[arg(long)]
    aws_limits: bool,
    /// Say that the cloud bears this many calls in flight, of one kind and in all, in place of the defaults of 32 and 128
    #[arg(long, value_name = "CALLS", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    in_flight: Option<u32>,
    /// Find the owners by their marks, as `teardown sweep` does; for the shape `clusters`
    #[arg(long, conflicts_with_all = ["plan", "shape"])]
    sweep: bool,
    /// No latency and no deletion times, which leaves only the engine's cost
    #[arg(long)]
    instant: bool,
    /// Write the graph as OpenTofu terraform_data resources, and run nothing
    #[arg(long, value_name = "FILE.tf.json")]
    write_tofu: Option<PathBuf>,
    /// Print one line of JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Figures {
    resources: usize,
    wall_seconds: f64,
    cpu_seconds: Option<f64>,
    peak_megabytes: Option<u64>,
    calls: u64,
    refused: u64,
    throttled: u64,
    simulated_seconds: f64,
    critical_path_seconds: f64,
    lower_bound_seconds: f64,
    in_flight_bound_seconds: f64,
    serial_loop_model_seconds: Option<f64>,
    waves_model_seconds: f64,
}

fn main() -> ExitCode {
    let args = Args::parse();
    let result = teardown_benches::runtime()
        .map_err(Box::from)
        .and_then(|runtime| runtime.block_on(run(&args)));
    result.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

async fn run(args: &Args) -> Result<(), Box<dyn Error>> {
    let mut weather = Weather::default();
    (weather.seed, weather.spread) = (args.seed, f64::from(args.spread) / 100.0);
    if args.instant {
        (weather.latency, weather.time_scale) = (Duration::ZERO, 0.0);
    }
    if args.aws_limits {
        weather.read_limit = Some(RateLimit::published(100, 20.0));
        weather.delete_limit = Some(RateLimit::published(50, 5.0));
    }
    let (latency, cloud) = (weather.latency, Cloud::new(weather));
    if args.aws_limits {
        openshift::limit_as_aws(&cloud);
    }
    let selector = match &args.plan {
        Some(path) => saved::create(&cloud, path)?,
        None => args
            .shape
            .create(&cloud, args.resources as usize, args.seed),
    };
    let parts = cloud.blueprint();
    if let Some(path) = &args.write_tofu {
        return write_tofu(path, &parts);
    }
    let mut limits = teardown_benches::limits();
    if let Some(calls) = args.in_flight {
        limits.concurrent_calls = calls as usize;
        allow_in_flight(&cloud, &parts, calls as usize);
    }
    let in_flight = bound::time_for_slots(&cloud, &parts, latency, limits.concurrent_calls);
    let (resources, bound) = (parts.len(), Bound::new(&cloud, &parts, latency));
    let (serial_loop, waves) = (
        models::serial_loop(&parts, latency),
        models::waves(&cloud, &parts, latency),
    );
    drop(parts);

    let (started, cpu_before) = (Instant::now(), usage::cpu());
    let (builder, cancel) = (
        teardown_benches::builder(args.seed).limits(limits),
        CancellationToken::new(),
    );
    let (outcome, elapsed) = if args.sweep {
        let all = Sweep::new()
            .include("*")
            .older_than(Duration::ZERO)
            .max_owners(usize::MAX)
            .delete_in("simulated");
        builder
            .sweep(cloud.clone(), all, cancel)
            .await
            .map(|report| (report.outcome, report.elapsed))?
    } else {
        let report = builder
            .provider(cloud.clone(), selector)
            .plan()
            .await?
            .destroy(cancel)
            .await;
        (report.outcome, report.elapsed)
    };
    let (wall, cpu) = (
        started.elapsed(),
        usage::cpu()
            .zip(cpu_before)
            .map(|(after, before)| after - before),
    );
    let (left, stats) = (cloud.inventory().len(), cloud.stats());
    if outcome != Outcome::Clean || left > 0 {
        return Err(format!(
            "the run ended {outcome:?}, and the cloud still holds {left} resources"
        )
        .into());
    }
    let figures = Figures {
        resources,
        wall_seconds: wall.as_secs_f64(),
        cpu_seconds: cpu.map(|cpu| cpu.as_secs_f64()),
        peak_megabytes: usage::peak_memory().map(|bytes| bytes / 1_000_000),
        calls: stats.calls,
        refused: stats.refusals,
        throttled: stats.throttles,
        simulated_seconds: elapsed.as_secs_f64(),
        critical_path_seconds: bound.critical_path.as_secs_f64(),
        lower_bound_seconds: bound.least().as_secs_f64(),
        in_flight_bound_seconds: in_flight.as_secs_f64(),
        serial_loop_model_seconds: serial_loop.map(|time| time.as_secs_f64()),
        waves_model_seconds: waves.as_secs_f64(),
    };
    let text = if args.json {
        serde_json::to_string(&figures)?
    } else {
        describe(&figures)
    };
    Ok(writeln!(std::io::stdout(), "{text}")?)
}

/// The simulated cloud has no limit of its own, but its provider leaves each kind at the default.
fn allow_in_flight(cloud: &Cloud, parts: &[Part], calls: usize) {
    let kinds: HashSet<&str> = parts.iter().map(|part| part.key.kind()).collect();
    for name in kinds {
        cloud.define_kind(name, cloud.kind(name).with_concurrency(calls));
    }
}

fn describe(it: &Figures) -> String {
    let unknown = || "unknown".to_owned();
    let beside_bound = |seconds: f64| match it.lower_bound_seconds {
        0.0 => format!("{seconds:.1} s"),
        bound => format!(
            "{seconds:.1} s, {:.3} times the lower bound",
            seconds / bound
        ),
    };
    let lines = [
        ("resources", it.resources.to_string()),
        ("real time", format!("{:.3} s", it.wall_seconds)),
        (
            "CPU, with the cloud's",
            it.cpu_seconds
                .map_or_else(unknown, |seconds| format!("{seconds:.3} s")),
        ),
        (
            "peak memory, with the cloud's",
            it.peak_megabytes
                .map_or_else(unknown, |size| format!("{size} MB")),
        ),
        (
            "calls",
            format!(
                "{} ({} refused, {} throttled)",
                it.calls, it.refused, it.throttled
            ),
        ),
        (
            "lower bound",
            format!(
                "{:.1} s (critical path {:.1} s)",
                it.lower_bound_seconds, it.critical_path_seconds
            ),
        ),
        (
            "bound by calls in flight",
            format!("{:.1} s", it.in_flight_bound_seconds),
        ),
        ("simulated time", beside_bound(it.simulated_seconds)),
        (
            "model of a serial retry loop",
            it.serial_loop_model_seconds
                .map_or("too long to model".into(), beside_bound),
        ),
        (
            "model of waves with barriers",
            beside_bound(it.waves_model_seconds),
        ),
    ];
    lines
        .map(|(name, value)| format!("{name:<31}{value}"))
        .join("\n")
}

fn write_tofu(path: &Path, parts: &[Part]) -> Result<(), Box<dyn Error>> {
    let resource = |(at, part): (usize, &Part)| {
        let used: Vec<_> = part
            .holds
            .iter()
            .map(|held| format!("terraform_data.r{held}"))
            .collect();
        (format!("r{at}"), json!({ "depends_on": used }))
    };
    let resources: serde_json::Map<_, _> = parts.iter().enumerate().map(resource).collect();
    let mut file = BufWriter::new(File::create(path)?);
    serde_json::to_writer(
        &mut file,
        &json!({ "resource": { "terraform_data": resources } }),
    )?;
    Ok(file.flush()?)
}
