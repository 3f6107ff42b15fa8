//! What this process has used, as Linux reports it. Elsewhere the answers are `None`.

use std::{fs, time::Duration};

/// CPU time of the calling thread, in user and kernel mode.
pub fn cpu() -> Option<Duration> {
    // Reading the clock of a thread that keeps running is up to a tick late, unless it yields first.
    std::thread::yield_now();
    fs::read_to_string("/proc/thread-self/schedstat")
        .ok()?
        .split(' ')
        .next()?
        .parse()
        .ok()
        .map(Duration::from_nanos)
}

/// The most resident memory so far, in bytes.
pub fn peak_memory() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?
        .trim()
        .strip_suffix(" kB")?;
    Some(kibibytes.parse::<u64>().ok()? * 1024)
}

/// Starts [`peak_memory`] again from what is resident now.
pub fn reset_peak_memory() -> Option<()> {
    fs::write("/proc/self/clear_refs", "5").ok()
}
