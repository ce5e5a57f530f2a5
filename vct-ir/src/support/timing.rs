//! Where a compilation's time and memory went, for `-ftime-report`.
//!
//! Each worker fills a report of its own and the reports are merged, so the figures are sums over threads.

use std::fmt;
use std::ops::AddAssign;
use std::time::{Duration, Instant};

use crate::support::arena::Arena;

/// A part of the compilation that is timed on its own. Reports list the stages in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Reading input files.
    Read,
    /// Parsing HIR text or importing LLVM IR.
    Parse,
    /// Checking HIR.
    Check,
    /// Declaring symbols and evaluating constants.
    Plan,
    /// Running a program in the compile-time engine, which no report includes.
    Interpret,
    /// Lowering HIR to VIR.
    Lower,
    /// Building the call graph, and other analyses that no single pass owns.
    Analyse,
    /// One optional pass.
    Pass(&'static PassLabel),
    /// Rewriting what the processor has no instruction for. This and the next four are the native back end's.
    Legalise,
    /// Choosing instructions.
    Select,
    /// Giving values registers.
    Allocate,
    /// Ordering blocks and laying out the frame.
    Place,
    /// Turning instructions into bytes.
    Encode,
    /// Verifying VIR and the use of registers, under `-fverify-each`.
    Verify,
    /// Writing the back end's text or object.
    Emit,
    /// Waiting for the system compiler.
    SystemCompiler,
}

/// What a report knows of an optional pass.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PassLabel {
    /// Its place among the passes.
    pub rank: usize,
    /// The name in its flags.
    pub name: &'static str,
}

impl Stage {
    /// The stage's name in a report.
    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Parse => "parse",
            Self::Check => "check",
            Self::Plan => "plan",
            Self::Interpret => "interpret",
            Self::Lower => "lower",
            Self::Analyse => "analyse",
            Self::Pass(pass) => pass.name,
            Self::Legalise => "legalise",
            Self::Select => "select",
            Self::Allocate => "allocate",
            Self::Place => "place",
            Self::Encode => "encode",
            Self::Verify => "verify",
            Self::Emit => "emit",
            Self::SystemCompiler => "system-compiler",
        }
    }

    /// Runs `work` beneath a function that has the stage's name, which is how a profile tells the stages apart.
    pub fn count<T>(self, work: impl FnOnce() -> T) -> T {
        let frame = match self {
            Self::Parse => counted::parse,
            Self::Check => counted::check,
            Self::Plan => counted::plan,
            Self::Lower => counted::lower,
            Self::Analyse => counted::analyse,
            Self::Legalise => counted::legalise,
            Self::Select => counted::select,
            Self::Allocate => counted::allocate,
            Self::Place => counted::place,
            Self::Encode => counted::encode,
            Self::Emit => counted::emit,
            // A pass has a function of its own, and the rest are no part of compiling to text.
            Self::Pass(_) | Self::Read | Self::Interpret | Self::Verify | Self::SystemCompiler => counted_as_the_rest,
        };
        let (mut work, mut result) = (Some(work), None);
        frame(&mut || result = work.take().map(|work| work()));
        result.expect("the frame has run the work")
    }
}

fn counted_as_the_rest(work: &mut dyn FnMut()) {
    work();
}

/// The guard looks for this module's name.
mod counted {
    macro_rules! frames {
        ($($stage:ident)*) => {$(
            #[inline(never)]
            pub(super) fn $stage(work: &mut dyn FnMut()) {
                work();
                // Equal functions would be merged into one.
                std::hint::black_box(stringify!($stage));
            }
        )*};
    }

    frames!(parse check plan lower analyse legalise select allocate place encode emit);
}

/// What one stage used, over all its runs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    /// Summed over threads.
    pub time: Duration,
    /// The HIR nodes or VIR rows that it was given.
    pub rows_in: usize,
    /// Those that it left.
    pub rows_out: usize,
    /// How much the module's arena grew. With several threads, this holds what the others took meanwhile.
    pub arena_bytes: usize,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Usage) {
        self.time += other.time;
        self.rows_in += other.rows_in;
        self.rows_out += other.rows_out;
        self.arena_bytes += other.arena_bytes;
    }
}

/// What each stage that ran used. It displays as a table.
#[derive(Clone, Debug, Default)]
pub struct TimeReport {
    /// Sorted by stage.
    entries: Vec<(Stage, Usage)>,
    peak_arena_bytes: usize,
    is_unread: bool,
}

impl TimeReport {
    /// One that nobody will read, and so that reads no clock.
    pub fn unread() -> TimeReport {
        TimeReport { is_unread: true, ..TimeReport::default() }
    }

    /// Charges `usage` to `stage`.
    pub fn add(&mut self, stage: Stage, usage: Usage) {
        match self.entries.binary_search_by_key(&stage, |entry| entry.0) {
            Ok(index) => self.entries[index].1 += usage,
            Err(index) => self.entries.insert(index, (stage, usage)),
        }
    }

    /// Runs `work` and charges its time, and any panic, to `stage`.
    pub fn time<T>(&mut self, stage: Stage, work: impl FnOnce() -> T) -> T {
        let start = (!self.is_unread).then(Instant::now);
        let result = crate::support::fault::during(stage, || stage.count(work));
        if let Some(start) = start {
            self.add(stage, Usage { time: start.elapsed(), ..Usage::default() });
        }
        result
    }

    /// Like [`TimeReport::time`], and also charges the growth of `arena`.
    pub fn measure<T>(&mut self, stage: Stage, arena: &Arena, work: impl FnOnce() -> T) -> T {
        if self.is_unread {
            return self.time(stage, work);
        }
        let before = arena.bytes_used();
        let result = self.time(stage, work);
        self.add(stage, Usage { arena_bytes: arena.bytes_used() - before, ..Usage::default() });
        self.peak_arena_bytes = self.peak_arena_bytes.max(arena.bytes_used());
        result
    }

    /// Takes back time that was charged to `stage`, and that stages within it have been charged too.
    pub fn refund(&mut self, stage: Stage, time: Duration) {
        for (_, usage) in self.entries.iter_mut().filter(|entry| entry.0 == stage) {
            usage.time = usage.time.saturating_sub(time);
        }
    }

    /// Adds another report to this one.
    pub fn merge(&mut self, other: &TimeReport) {
        other.iter().for_each(|(stage, usage)| self.add(stage, usage));
        self.peak_arena_bytes = self.peak_arena_bytes.max(other.peak_arena_bytes);
    }

    /// Each stage that ran, with what it used.
    pub fn iter(&self) -> impl Iterator<Item = (Stage, Usage)> + '_ {
        self.entries.iter().copied()
    }

    /// The most that one module's arena has held.
    pub fn peak_arena_bytes(&self) -> usize {
        self.peak_arena_bytes
    }
}

impl fmt::Display for TimeReport {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total: Duration = self.iter().map(|(_, usage)| usage.time).sum();
        let total = Usage { time: total, arena_bytes: self.peak_arena_bytes, ..Usage::default() };
        let count = |count: usize| if count == 0 { String::new() } else { count.to_string() };
        writeln!(out, "stage                      ms   share    rows in   rows out  arena bytes")?;
        for (name, usage) in self.iter().map(|(stage, usage)| (stage.name(), usage)).chain([("total", total)]) {
            let milliseconds = usage.time.as_secs_f64() * 1e3;
            let share = 100.0 * usage.time.div_duration_f64(total.time.max(Duration::from_nanos(1)));
            let [rows_in, rows_out, bytes] = [usage.rows_in, usage.rows_out, usage.arena_bytes].map(count);
            let line =
                format!("{name:<18} {milliseconds:>10.2} {share:>6.1}% {rows_in:>10} {rows_out:>10} {bytes:>12}");
            writeln!(out, "{}", line.trim_end())?;
        }
        Ok(())
    }
}
