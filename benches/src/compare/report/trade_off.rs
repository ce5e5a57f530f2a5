//! Plots compile time against run time, for `vct` and each peer.
//!
//! Each peer is timed in pairs with `vct`, so the run times are put on one scale through those ratios, which do not
//! drift as the times themselves do.

use std::fmt::{self, Display, Formatter};

use super::markup::{Anchor, Canvas, GRID, LogScale, OURS, PEER, QUIET};
use crate::measure::Measure;
use crate::table::{self, Table};

const SIZE: [f64; 2] = [720.0, 420.0];
const LEFT: f64 = 60.0;
const RIGHT: f64 = 700.0;
const TOP: f64 = 64.0;
const BOTTOM: f64 = 340.0;
/// How far apart the centres of two labels must be, across or down.
const LABEL: [f64; 2] = [80.0, 15.0];

#[derive(Debug, PartialEq)]
struct Point {
    label: &'static str,
    compile_seconds: f64,
    /// Over that of `opt -O2`.
    run_time: f64,
    is_ours: bool,
    /// Otherwise its time is for optimising IR alone.
    makes_machine_code: bool,
}

pub struct TradeOff {
    programs: String,
    points: Vec<Point>,
}

impl TradeOff {
    /// Plots the first group of programs. That needs both times against `opt -O2`; other peers are shown if measured.
    pub fn of(table: &Table) -> Option<Self> {
        let (group, rows) = table.groups(Measure::CompileTime).into_iter().next()?;
        let mean = |measure| table.groups(measure).iter().find(|one| one.0 == group).map(|(_, rows)| table::mean(rows));
        let (compile, run_time) = (table::mean(&rows), mean(Measure::RunTime)?.ratio);
        let optimiser = |label, compile_seconds, run_time, is_ours| Point {
            label,
            compile_seconds,
            run_time,
            is_ours,
            makes_machine_code: false,
        };
        let mut points =
            vec![optimiser("vct -O2 -S", compile.ours, run_time, true), optimiser("opt -O2", compile.peer, 1.0, false)];
        if let Some((compile, run)) = mean(Measure::OptO1CompileTime).zip(mean(Measure::OptO1RunTime)) {
            points.push(optimiser("opt -O1", compile.peer, run_time / run.ratio, false));
        }
        if let Some((compile, run)) = mean(Measure::GccCompileTime).zip(mean(Measure::GccRunTime)) {
            let whole = [
                optimiser("vct -O2 -llvm", compile.ours, run_time, true),
                optimiser("gcc -O2", compile.peer, run_time / run.ratio, false),
            ];
            points.extend(whole.map(|point| Point { makes_machine_code: true, ..point }));
        }
        // clang runs the passes of `opt` and then those of `llc`, so its program is the one that the scale is of.
        if let Some((compile, run)) = mean(Measure::NativeCompileTime).zip(mean(Measure::NativeRunTime)) {
            let whole =
                [optimiser("vct -O2", compile.ours, run.ratio, true), optimiser("clang -O2", compile.peer, 1.0, false)];
            points.extend(whole.map(|point| Point { makes_machine_code: true, ..point }));
        }
        Some(Self { programs: table::coverage(group, &rows), points })
    }

    fn draw_axes(canvas: &mut Canvas, across: &LogScale, up: &LogScale) -> fmt::Result {
        let decades = (-3..4).flat_map(|power| [1.0, 3.0].map(|digit| digit * 10f64.powi(power)));
        for seconds in decades.filter(|seconds| across.figures.contains(seconds)) {
            let label = if seconds < 1.0 { format!("{:.0} ms", seconds * 1e3) } else { format!("{seconds:.0} s") };
            let x = across.at(seconds);
            canvas.line([x, TOP], [x, BOTTOM], GRID)?;
            canvas.text([x, BOTTOM + 14.0], Anchor::Middle, QUIET, &label)?;
        }
        let span = up.figures.end - up.figures.start;
        let step = [0.05, 0.1, 0.25, 0.5].into_iter().find(|step| span / step < 9.0).unwrap_or((span / 8.0).ceil());
        let ratios = (1..).map(|index| step * f64::from(index)).take_while(|&ratio| ratio < up.figures.end);
        for ratio in ratios.filter(|ratio| up.figures.contains(ratio)) {
            let y = up.at(ratio);
            canvas.line([LEFT, y], [RIGHT, y], GRID)?;
            canvas.text([LEFT - 8.0, y], Anchor::End, QUIET, &format!("{ratio:.2}"))?;
        }
        canvas.line([LEFT, TOP], [LEFT, BOTTOM], QUIET)?;
        canvas.line([LEFT, BOTTOM], [RIGHT, BOTTOM], QUIET)?;
        canvas.text([LEFT - 40.0, TOP - 16.0], Anchor::Start, QUIET, "Run time over that of opt -O2")?;
        canvas.text([LEFT.midpoint(RIGHT), BOTTOM + 36.0], Anchor::Middle, QUIET, "Compile time (logarithmic)")
    }

    fn draw_key(&self, canvas: &mut Canvas) -> fmt::Result {
        let y = BOTTOM + 62.0;
        for (x, makes_machine_code, text) in [(LEFT, false, "optimiser alone"), (LEFT + 150.0, true, "to machine code")]
        {
            if self.points.iter().any(|point| point.makes_machine_code == makes_machine_code) {
                canvas.dot([x, y], QUIET, !makes_machine_code)?;
                canvas.text([x + 12.0, y], Anchor::Start, QUIET, text)?;
            }
        }
        canvas.text([RIGHT, y], Anchor::End, QUIET, "Lower and further left is better")
    }
}

/// The nearest place above or below `dot` at which a label covers nothing in `taken`.
fn place_label([x, y]: [f64; 2], taken: &[[f64; 2]]) -> [f64; 2] {
    let is_free = |place: &[f64; 2]| {
        taken.iter().all(|other| (other[0] - place[0]).abs() > LABEL[0] || (other[1] - place[1]).abs() > LABEL[1])
    };
    let distances = (1..).map(|step| (LABEL[1] + 1.0) * f64::from(step));
    let mut places = distances.flat_map(|distance| [[x, y - distance], [x, y + distance]]);
    places.find(is_free).expect("far enough away nothing is taken")
}

impl Display for TradeOff {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let across = LogScale::around(self.points.iter().map(|point| point.compile_seconds), 2.0, LEFT..RIGHT);
        let up = LogScale::around(self.points.iter().map(|point| point.run_time), 1.08, BOTTOM..TOP);
        let title = format!("Compile time against run time: geometric means ({})", self.programs);
        let mut canvas = Canvas::open(out, SIZE, &title)?;
        canvas.text([LEFT - 40.0, 20.0], Anchor::Start, "black", &title)?;
        Self::draw_axes(&mut canvas, &across, &up)?;
        let position = |point: &Point| [across.at(point.compile_seconds), up.at(point.run_time)];
        let mut taken: Vec<_> = self.points.iter().map(position).collect();
        for point in &self.points {
            let colour = if point.is_ours { OURS } else { PEER };
            let label = place_label(position(point), &taken);
            canvas.dot(position(point), colour, !point.makes_machine_code)?;
            canvas.text(label, Anchor::Middle, colour, point.label)?;
            taken.push(label);
        }
        self.draw_key(&mut canvas)?;
        canvas.close()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn peers_are_placed_by_their_ratios_though_the_machine_drifts() {
        let mut table = Table::of(&[
            (Measure::CompileTime, "lua", 0.1, 4.0),
            (Measure::OptO1CompileTime, "lua", 0.1, 3.0),
            (Measure::OptO1RunTime, "lua", 5.0, 10.0),
            (Measure::NativeCompileTime, "lua", 0.2, 6.0),
            (Measure::NativeRunTime, "lua", 5.0, 4.0),
            (Measure::RunTime, "lua", 1.5, 2.0),
        ]);
        let plot = TradeOff::of(&table).unwrap();
        let show = |point: &Point| format!("{} {:.2} {:.2}", point.label, point.compile_seconds, point.run_time);
        let expected = [
            "vct -O2 -S 0.10 0.75",
            "opt -O2 4.00 1.00",
            "opt -O1 3.00 1.50",
            "vct -O2 0.20 1.25",
            "clang -O2 6.00 1.00",
        ];
        assert_eq!(plot.points.iter().map(show).collect::<Vec<_>>(), expected);
        table.rows.pop();
        assert!(TradeOff::of(&table).is_none());
    }
}
