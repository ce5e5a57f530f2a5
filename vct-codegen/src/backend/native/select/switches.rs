//! Turns a switch into jump tables, tests of a bit in a mask, and a tree of comparisons above them.

use smallvec::SmallVec;
use vct_ir::vir::{self, Op, Value};

use super::Selector;
use super::branches::Target;
use crate::backend::native::code::{JumpTable, Size, Virtual};
use crate::backend::native::table::span;

const FEWEST_IN_TABLE: usize = 4;
/// A table may have this many entries for each run of cases that it replaces.
const SPARSEST_TABLE: u64 = 10;
const SPARSEST_SMALL_TABLE: u64 = 3;
/// A mask serves at least this many runs, which have at most that many targets.
const FEWEST_IN_MASKS: usize = 3;
const MOST_MASKS: usize = 2;
/// With no more clusters than this, they are tested one after another.
const MOST_IN_CHAIN: usize = 3;

/// A question about an unsigned integer.
#[derive(Clone, Copy)]
pub enum CaseTest {
    Equals(u64),
    Below(u64),
    AtMost(u64),
    /// It is below 64, and this mask has its bit.
    IsIn(u64),
}

/// Neighbouring values with one successor.
#[derive(Clone, Copy)]
struct Run {
    low: u64,
    high: u64,
    successor: usize,
    frequency: f32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    Compare,
    Masks,
    Table,
}

/// Runs that are told apart in one step.
#[derive(Clone, Copy)]
struct Cluster<'a> {
    runs: &'a [Run],
    method: Method,
}

impl Cluster<'_> {
    fn low(&self) -> u64 {
        self.runs[0].low
    }

    fn high(&self) -> u64 {
        self.runs[self.runs.len() - 1].high
    }

    fn frequency(&self) -> f32 {
        self.runs.iter().map(|run| run.frequency).sum()
    }
}

#[derive(Default)]
pub(super) struct Scratch {
    runs: Vec<Run>,
    /// By successor: how many runs it has, and later its edge from the table in hand.
    numbers: Vec<u32>,
}

struct Switch<'a> {
    subject: Virtual,
    size: Size,
    targets: &'a [Target],
    /// Whether the subject may be none of the cases.
    has_default: bool,
    numbers: &'a mut [u32],
}

fn method_for(runs: &[Run], sparsest: u64) -> Option<Method> {
    let width = runs[runs.len() - 1].high - runs[0].low;
    let has_few_targets = || {
        let mut seen = SmallVec::<[usize; MOST_MASKS + 1]>::new();
        runs.iter().all(|run| {
            seen.extend((!seen.contains(&run.successor)).then_some(run.successor));
            seen.len() <= MOST_MASKS
        })
    };
    if runs.len() >= FEWEST_IN_MASKS && width < 64 && has_few_targets() {
        Some(Method::Masks)
    } else {
        (runs.len() >= FEWEST_IN_TABLE && width < sparsest * runs.len() as u64).then_some(Method::Table)
    }
}

/// Takes all the runs at once if it can, and otherwise from each on as many as stay dense.
fn cluster(mut runs: &[Run], sparsest: u64) -> Vec<Cluster<'_>> {
    if let Some(method) = runs.first().and_then(|_| method_for(runs, sparsest)) {
        return vec![Cluster { runs, method }];
    }
    let mut clusters = Vec::new();
    while let Some(first) = runs.first() {
        let is_dense = |&(index, run): &(usize, &Run)| run.high - first.low < (sparsest * (index as u64 + 1)).max(64);
        let dense = runs.iter().enumerate().take_while(is_dense).count().max(1);
        let (count, method) = method_for(&runs[..dense], sparsest).map_or((1, Method::Compare), |it| (dense, it));
        clusters.push(Cluster { runs: &runs[..count], method });
        runs = &runs[count..];
    }
    clusters
}

impl Selector<'_> {
    pub(super) fn switch(&mut self, block: vir::Block, switch: Value, targets: &[Target]) {
        let Scratch { mut runs, mut numbers } = std::mem::take(&mut self.scratch.cases);
        let (body, value) = (self.body, self.body.operand(switch, 0));
        runs.clear();
        numbers.clear();
        numbers.resize(targets.len(), 0);
        for case in body.cases_of(switch).iter().filter(|case| case.successor != 0) {
            let successor = case.successor as usize;
            match runs.last_mut() {
                Some(run) if run.successor == successor && run.high + 1 == case.value() => run.high += 1,
                _ => {
                    runs.push(Run { low: case.value(), high: case.value(), successor, frequency: 0.0 });
                    numbers[successor] += 1;
                }
            }
        }
        runs.iter_mut()
            .for_each(|run| run.frequency = targets[run.successor].frequency / numbers[run.successor] as f32);
        let default = body.successors(block)[0].block;
        let has_default = body.rows_of(default).any(|row| body.op(row) != Op::Unreachable) || runs.is_empty();
        let size = Size::of(body.ty(value)).widened();
        // An index must be extended all the way.
        let subject = self.extended(value, false, if runs.len() < FEWEST_IN_MASKS { size } else { Size::Bits64 });
        // The later stages count on every block keeping a way in.
        for (&unused, _) in targets.iter().zip(&numbers).skip(1).filter(|(_, runs)| **runs == 0) {
            let rest = self.new_block(self.scratch.drafts[self.draft].frequency);
            let never = self.rules.branch_on_case(self, subject, size, CaseTest::Below(0));
            self.end_block(never, &[unused, rest]);
            self.start_block(rest.block);
        }
        numbers.fill(u32::MAX);
        let sparsest = if self.subject.favours_size() { SPARSEST_SMALL_TABLE } else { SPARSEST_TABLE };
        let mut switch = Switch { subject, size, targets, has_default, numbers: &mut numbers };
        self.search(&mut switch, &cluster(&runs, sparsest), targets[0].frequency);
        self.scratch.cases = Scratch { runs, numbers };
    }

    /// `missing` is how often the subject comes here and is in none of the clusters.
    fn search(&mut self, switch: &mut Switch, clusters: &[Cluster], missing: f32) {
        let total = |clusters: &[Cluster]| clusters.iter().map(Cluster::frequency).sum::<f32>();
        if clusters.len() > MOST_IN_CHAIN {
            let (below, above) = clusters.split_at(clusters.len() / 2);
            let halves = [below, above].map(|half| self.new_block(total(half) + missing / 2.0));
            self.ask(switch, switch.subject, CaseTest::Below(above[0].low()), halves);
            for (target, half) in halves.into_iter().zip([below, above]) {
                self.start_block(target.block);
                self.search(switch, half, missing / 2.0);
            }
            return;
        }
        let Some((last, others)) = clusters.split_last() else { return self.jump(switch.targets[0]) };
        for (index, cluster) in others.iter().enumerate() {
            let rest = self.new_block(total(&clusters[index + 1..]) + missing);
            self.test_cluster(switch, cluster, Some(rest));
            self.start_block(rest.block);
        }
        self.test_cluster(switch, last, switch.has_default.then(|| switch.targets[0].taken(missing)));
    }

    fn ask(&mut self, switch: &Switch, subject: Virtual, test: CaseTest, targets: [Target; 2]) {
        let branch = self.rules.branch_on_case(self, subject, switch.size, test);
        self.end_block(branch, &targets);
    }

    /// `outside` is for a subject that is not within the cluster's bounds, if it may not be.
    fn test_cluster(&mut self, switch: &mut Switch, cluster: &Cluster, outside: Option<Target>) {
        let (high, only) = (cluster.high(), switch.targets[cluster.runs[0].successor].taken(cluster.frequency()));
        // A mask or a table that starts a little early saves the subtraction, if what comes early is the default's.
        let is_last = outside.is_none_or(|outside| outside.block == switch.targets[0].block);
        let low = match cluster.method {
            Method::Masks if is_last && high < 64 => 0,
            Method::Table if is_last && cluster.low() <= 2 => 0,
            _ => cluster.low(),
        };
        match (cluster.method, outside) {
            (Method::Compare, None) => return self.jump(only),
            (Method::Compare, Some(outside)) if low == high => {
                return self.ask(switch, switch.subject, CaseTest::Equals(low), [only, outside]);
            }
            _ => {}
        }
        let index = match low {
            0 => switch.subject,
            _ => self.rules.add_constant(self, switch.subject, switch.size, low.wrapping_neg() as i64),
        };
        if let Some(outside) = outside {
            let inside = if cluster.method == Method::Compare { only } else { self.new_block(only.frequency) };
            self.ask(switch, index, CaseTest::AtMost(high - low), [inside, outside]);
            if cluster.method == Method::Compare {
                return;
            }
            self.start_block(inside.block);
        }
        let gap = switch.targets[0].taken(switch.targets[0].frequency / 4.0);
        match cluster.method {
            Method::Masks => self.test_masks(switch, cluster.runs, (index, low), gap),
            Method::Table | Method::Compare => self.jump_through_table(switch, cluster.runs, (index, low), gap),
        }
    }

    fn test_masks(&mut self, switch: &Switch, runs: &[Run], (index, low): (Virtual, u64), gap: Target) {
        let mut masks = SmallVec::<[(usize, u64, f32); MOST_MASKS]>::new();
        for run in runs {
            let bits = u64::MAX >> (63 - (run.high - run.low)) << (run.low - low);
            match masks.iter_mut().find(|(successor, ..)| *successor == run.successor) {
                Some((_, mask, frequency)) => (*mask, *frequency) = (*mask | bits, *frequency + run.frequency),
                None => masks.push((run.successor, bits, run.frequency)),
            }
        }
        for (number, &(successor, mask, frequency)) in masks.iter().enumerate() {
            let next = masks.get(number + 1).map(|&(.., frequency)| self.new_block(frequency + gap.frequency));
            let found = switch.targets[successor].taken(frequency);
            self.ask(switch, index, CaseTest::IsIn(mask), [found, next.unwrap_or(gap)]);
            if let Some(next) = next {
                self.start_block(next.block);
            }
        }
    }

    fn jump_through_table(&mut self, switch: &mut Switch, runs: &[Run], (index, low): (Virtual, u64), gap: Target) {
        let (start, mut edges) = (self.code.entries.len(), Vec::new());
        for run in runs {
            let gaps = (run.low - low) as usize + start - self.code.entries.len();
            let stretches =
                [(0, gaps, gap.frequency), (run.successor, (run.high - run.low) as usize + 1, run.frequency)];
            for (successor, count, frequency) in stretches.into_iter().filter(|&(_, count, _)| count > 0) {
                if switch.numbers[successor] == u32::MAX {
                    switch.numbers[successor] = edges.len() as u32;
                    edges.push(switch.targets[successor].taken(frequency));
                } else if successor != 0 {
                    edges[switch.numbers[successor] as usize].frequency += frequency;
                }
                self.code.entries.extend(std::iter::repeat_n(switch.numbers[successor], count));
            }
        }
        runs.iter().map(|run| run.successor).chain([0]).for_each(|successor| switch.numbers[successor] = u32::MAX);
        let table = JumpTable { block: self.draft, entries: span(start, self.code.entries.len()) };
        let table = self.code.jump_tables.push(table);
        let jump = self.rules.dispatch_through(self, table, index);
        self.end_block(jump, &edges);
    }
}
