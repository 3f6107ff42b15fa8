//! An installer's destroy command: `installer-example DIR`.

use std::{error::Error, fs, path::PathBuf, process::ExitCode};

use teardown_aws::{Aws, Metadata, load_config};
use teardown_core::{CancellationToken, Level, Outcome, Teardown};

#[tokio::main]
async fn main() -> Result<ExitCode, Box<dyn Error>> {
    let dir = PathBuf::from(
        std::env::args_os()
            .nth(1)
            .ok_or("usage: installer-example DIR")?,
    );
    let metadata = Metadata::read(&dir)?;
    let aws = Aws::for_cluster(&load_config(metadata.region()).await, &metadata);

    let (listener, mut events) = teardown_core::events();
    let progress = tokio::spawn(async move {
        while let Some(event) = events.next().await {
            if event.level >= Level::Info {
                eprintln!("{} {event}", event.level);
            }
        }
    });
    let plan = Teardown::builder()
        .provider(aws, metadata.owner())
        .listener(listener)
        .plan()
        .await?;

    let cancel = CancellationToken::new();
    let on_interrupt = cancel.clone();
    tokio::spawn(async move {
        tokio::signal::ctrl_c()
            .await
            .map(|()| on_interrupt.cancel())
    });
    let report = plan.destroy(cancel).await;
    progress.await?;
    print!("{report}");

    // The next run needs the state. Even "nothing found" may only mean the wrong account.
    if report.outcome == Outcome::Clean {
        fs::remove_file(dir.join("metadata.json"))?;
    }
    Ok(report.outcome.exit_code().into())
}
