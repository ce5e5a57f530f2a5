//! Measures whole processes, in back-to-back pairs.
//!
//! A machine's speed drifts by tens of percent over minutes, but little between one process and the next. So a
//! comparison is the median of the ratios within pairs, and a third run, ours again, shows how far two identical
//! runs differ.

#![allow(unsafe_code, reason = "it asks the kernel what a child used")]

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{io, mem};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use crate::comparison::Comparison;

/// Which of the two things that are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Ours,
    Peer,
}

/// Which time to report.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Clock {
    Elapsed,
    /// User and system time together.
    Processor,
}

/// What one process cost.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    elapsed: Duration,
    processor: Duration,
    /// Linux starts this at the parent's own peak, so it never reads below the few megabytes of this process.
    pub peak_bytes: u64,
}

impl Usage {
    /// Runs a command, which must succeed, and drops its output.
    pub fn of(mut command: Command) -> Result<Self> {
        command.stdin(Stdio::null()).stdout(Stdio::null());
        let start = Instant::now();
        let child = command.spawn().with_context(|| format!("cannot start {command:?}"))?.id();
        let (status, usage) = wait_for(child.try_into()?)?;
        let elapsed = start.elapsed();
        ensure!(status.success(), "{command:?} failed ({status})");
        let duration =
            |time: libc::timeval| Duration::from_micros((time.tv_sec * 1_000_000 + time.tv_usec).unsigned_abs());
        Ok(Self {
            elapsed,
            processor: duration(usage.ru_utime) + duration(usage.ru_stime),
            peak_bytes: usage.ru_maxrss.unsigned_abs() * 1024,
        })
    }

    pub fn seconds(&self, clock: Clock) -> f64 {
        match clock {
            Clock::Elapsed => self.elapsed.as_secs_f64(),
            Clock::Processor => self.processor.as_secs_f64(),
        }
    }
}

fn wait_for(child: libc::pid_t) -> io::Result<(ExitStatus, libc::rusage)> {
    let mut status = 0;
    // SAFETY: `rusage` holds only integers, for which zero is a valid value.
    let mut usage: libc::rusage = unsafe { mem::zeroed() };
    // SAFETY: both pointers are to live locals of the types that `wait4` writes.
    if unsafe { libc::wait4(child, &mut status, 0, &mut usage) } < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok((ExitStatus::from_raw(status), usage))
}

/// Three runs in a row. Ours is the middle one, so both of its pairs are back to back.
struct Round {
    peer: Usage,
    ours: Usage,
    ours_again: Usage,
}

/// Repeated runs of our command and the peer's.
pub struct Pairs(Vec<Round>);

impl Pairs {
    /// Runs `count` rounds, every other one backwards so that going first favours nobody.
    pub fn run(count: usize, command: impl Fn(Side) -> Result<Command>) -> Result<Self> {
        let run = |side| Usage::of(command(side)?);
        let round = |index: usize| {
            Ok(if index.is_multiple_of(2) {
                Round { peer: run(Side::Peer)?, ours: run(Side::Ours)?, ours_again: run(Side::Ours)? }
            } else {
                Round { ours_again: run(Side::Ours)?, ours: run(Side::Ours)?, peer: run(Side::Peer)? }
            })
        };
        (0..count).map(round).collect::<Result<_>>().map(Self)
    }

    /// Compares the seconds that a program has measured itself. Each line is a round: the peer, ours, and ours again.
    pub fn compare_reported(lines: &str) -> Result<Comparison> {
        let usage = |seconds: &str| {
            let elapsed = Duration::try_from_secs_f64(seconds.parse()?)?;
            Ok(Usage { elapsed, processor: elapsed, peak_bytes: 0 })
        };
        let round = |line: &str| match line.split(' ').map(usage).collect::<Result<Vec<_>>>()?[..] {
            [peer, ours, ours_again] => Ok(Round { peer, ours, ours_again }),
            _ => bail!("`{line}` is not three times"),
        };
        Ok(Self(lines.lines().map(round).collect::<Result<_>>()?).compare(|usage| usage.seconds(Clock::Elapsed)))
    }

    /// Compares one figure of the runs.
    pub fn compare(&self, figure: impl Fn(&Usage) -> f64) -> Comparison {
        let median_of = |value: &dyn Fn(&Round) -> f64| median(self.0.iter().map(value).collect());
        Comparison {
            ours: median_of(&|round| figure(&round.ours)),
            peer: median_of(&|round| figure(&round.peer)),
            ratio: median_of(&|round| figure(&round.ours) / figure(&round.peer)),
            noise: Some(median_of(&|round| figure(&round.ours) / figure(&round.ours_again))),
        }
    }
}

/// The middle value, or the mean of the middle two.
pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ratio_is_taken_within_pairs_so_that_drift_cancels() {
        let usage = |peak_bytes| Usage { elapsed: Duration::ZERO, processor: Duration::ZERO, peak_bytes };
        let round = |(ours, peer)| Round { peer: usage(peer), ours: usage(ours), ours_again: usage(ours * 4) };
        let pairs = Pairs([(1, 2), (10, 20), (30, 3)].map(round).into());
        let expected = Comparison { ours: 10.0, peer: 3.0, ratio: 0.5, noise: Some(0.25) };
        assert_eq!(pairs.compare(|usage| usage.peak_bytes as f64), expected);
    }

    #[test]
    fn an_even_count_has_the_middle_of_two_as_its_median() {
        assert_eq!(median(vec![9.0, 1.0, 4.0, 2.0]), 3.0);
    }

    #[test]
    fn a_failing_process_is_not_a_sample() {
        assert!(Usage::of(Command::new("true")).unwrap().peak_bytes > 0);
        assert!(Usage::of(Command::new("false")).is_err());
    }
}
