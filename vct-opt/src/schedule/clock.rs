//! Knows what a worker is doing, and under `-ftime-report` what that uses.

use std::time::Instant;

use vct_ir::support::timing::{Stage, TimeReport, Usage};

use crate::ssa::graph::Graph;

pub struct Clock {
    pub stage: Stage,
    /// How things stood when the stage began.
    start: Option<Reading>,
    pub times: TimeReport,
}

#[derive(Clone, Copy)]
struct Reading {
    time: Instant,
    rows: usize,
    arena_bytes: usize,
}

impl Reading {
    fn of(graph: &Graph) -> Reading {
        let rows = graph.values().filter(|&value| graph.op(value).is_placed()).count();
        Reading { rows, arena_bytes: graph.pool.arena().bytes_used(), time: Instant::now() }
    }
}

impl Clock {
    pub fn new() -> Clock {
        Clock { stage: Stage::Lower, start: None, times: TimeReport::default() }
    }

    /// Starts to measure the lowering of a body with this many nodes.
    pub fn start(&mut self, nodes: usize, graph: &Graph) {
        self.start = Some(Reading { rows: nodes, ..Reading::of(graph) });
    }

    #[inline]
    pub fn enter(&mut self, stage: Stage, graph: &Graph) {
        if let Some(start) = self.start {
            let (time, end) = (start.time.elapsed(), Reading::of(graph));
            let (rows_in, rows_out) = if self.stage == Stage::Analyse { (0, 0) } else { (start.rows, end.rows) };
            let arena_bytes = end.arena_bytes.saturating_sub(start.arena_bytes);
            self.times.add(self.stage, Usage { time, rows_in, rows_out, arena_bytes });
            self.start = Some(end);
        }
        self.stage = stage;
    }
}
