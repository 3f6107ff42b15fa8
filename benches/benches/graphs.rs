//! Planning and running on each shape, from 1,000 to 1,000,000 resources. Filter as `cargo bench -- run/chain`.

#![allow(
    missing_docs,
    clippy::unwrap_used,
    reason = "a benchmark, in which a failure should stop everything"
)]

use std::time::{Duration, Instant};

use clap::ValueEnum;
use criterion::{
    BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group, criterion_main,
};
use teardown_benches::{shapes::Shape, usage};
use teardown_core::{CancellationToken, Outcome};
use teardown_sim::{Cloud, Weather};

/// The real time of one plan, and with `destroy` of its run. Creating the cloud is not counted.
async fn once(shape: Shape, size: usize, destroy: bool) -> Duration {
    let mut weather = Weather::default();
    (weather.latency, weather.time_scale) = (Duration::ZERO, 0.0);
    let cloud = Cloud::new(weather);
    let selector = shape.create(&cloud, size, 1);
    let started = Instant::now();
    let plan = teardown_benches::builder(1)
        .provider(cloud.clone(), selector)
        .plan()
        .await
        .unwrap();
    if destroy {
        assert_eq!(
            plan.destroy(CancellationToken::new()).await.outcome,
            Outcome::Clean
        );
    } else {
        assert_eq!(plan.preview().changes(), size);
    }
    started.elapsed()
}

fn graphs(criterion: &mut Criterion) {
    let runtime = teardown_benches::runtime().unwrap();
    for (name, destroy) in [("plan", false), ("run", true)] {
        let mut group = criterion.benchmark_group(name);
        group
            .sample_size(10)
            .sampling_mode(SamplingMode::Flat)
            .warm_up_time(Duration::from_millis(500));
        for size in [1_000, 10_000, 100_000, 1_000_000] {
            for &shape in Shape::value_variants() {
                let (id, mut ran) = (
                    BenchmarkId::new(format!("{shape:?}").to_lowercase(), size),
                    false,
                );
                usage::reset_peak_memory();
                group
                    .throughput(Throughput::Elements(size as u64))
                    .bench_function(id, |bencher| {
                        ran = true;
                        bencher.iter_custom(|times| {
                            (0..times)
                                .map(|_| runtime.block_on(once(shape, size, destroy)))
                                .sum()
                        });
                    });
                if let Some(bytes) = usage::peak_memory().filter(|_| ran) {
                    println!("{:24}peak memory: {} MB\n", "", bytes / 1_000_000);
                }
            }
        }
    }
}

criterion_group!(benches, graphs);
criterion_main!(benches);
