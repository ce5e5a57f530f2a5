//! Compares what a second thread gains with what a second process does.
//!
//! Two virtual cores may share one real core, so the machine's own limit is measured: two processes that share nothing.

use std::process::Command;
use std::time::Instant;
use std::{fs, thread};

use anyhow::Result;
use vct_benches::comparison::Comparison;
use vct_benches::sample::{Usage, median};
use vct_fixtures::{corpus, paths};

use crate::options::Options;
use crate::table::OwnRows;

const PROGRAM: &str = "sqlite";

/// The elapsed seconds of four runs in a row.
struct Round {
    one_thread: f64,
    two_processes: f64,
    two_threads: f64,
    two_threads_again: f64,
}

impl Round {
    fn threads_speed_up(&self) -> f64 {
        self.one_thread / self.two_threads
    }

    /// Two processes do the work twice.
    fn processes_speed_up(&self) -> f64 {
        2.0 * self.one_thread / self.two_processes
    }
}

pub fn take(options: &Options) -> Result<OwnRows> {
    let input = corpus::select(&[PROGRAM.into()])?[0].build()?.llvm_ir();
    let folder = paths::target("bench/threads");
    fs::create_dir_all(&folder)?;
    let compile = |jobs: &str, process: usize| {
        let mut vct = Command::new(&options.vct);
        vct.args(["-O2", "-S", "-emit-llvm"]).args(&options.vct_flags).arg(jobs);
        vct.arg(&input).arg("-o").arg(folder.join(format!("{process}.ll")));
        Usage::of(vct)
    };
    let seconds = |processes: usize, jobs: &str| -> Result<f64> {
        let start = Instant::now();
        thread::scope(|scope| {
            let all: Vec<_> = (0..processes).map(|process| scope.spawn(move || compile(jobs, process))).collect();
            all.into_iter().try_for_each(|one| one.join().expect("waiting for a process does not panic").map(drop))
        })?;
        Ok(start.elapsed().as_secs_f64())
    };
    let round = |_| {
        Ok(Round {
            one_thread: seconds(1, "-j1")?,
            two_processes: seconds(2, "-j1")?,
            two_threads: seconds(1, "-j2")?,
            two_threads_again: seconds(1, "-j2")?,
        })
    };
    eprintln!("{PROGRAM}: timing two threads and two processes");
    let rounds = (0..options.run_pairs).map(round).collect::<Result<Vec<_>>>()?;
    let median_of = |figure: fn(&Round) -> f64| median(rounds.iter().map(figure).collect());
    let comparison = Comparison {
        ours: median_of(Round::threads_speed_up),
        peer: median_of(Round::processes_speed_up),
        ratio: median_of(|round| round.threads_speed_up() / round.processes_speed_up()),
        noise: Some(median_of(|round| round.two_threads_again / round.two_threads)),
    };
    Ok(vec![(PROGRAM.into(), comparison)])
}
