//! Plots the ratios of one measure as bars that start from parity.

use std::fmt::{self, Display, Formatter};

use vct_benches::unit::Unit;

use super::markup::{Anchor, Canvas, GRID, LogScale, OURS, PEER, QUIET};
use crate::measure::Measure;
use crate::table::Line;

const WIDTH: f64 = 720.0;
const LABELS_END: f64 = 170.0;
const BARS_END: f64 = 660.0;
const ROW: f64 = 22.0;

pub struct Bars<'a>(pub Measure, pub &'a [Line]);

impl Display for Bars<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let Self(measure, lines) = *self;
        let bound = measure.targets().first().map(|target| target.bound);
        let marks = bound.map(|bound| bound.ratio()).into_iter().chain([1.0]);
        let ratios = lines.iter().map(|line| line.comparison.ratio);
        let scale = LogScale::around(ratios.chain(marks), 1.05, LABELS_END + 10.0..BARS_END);
        let (parity, bottom) = (scale.at(1.0), ROW * (lines.len() + 1) as f64);

        let title = format!("{}: vct over {}, on a logarithmic scale", measure.name(), measure.peer());
        let mut canvas = Canvas::open(out, [WIDTH, bottom + ROW], &title)?;
        for (index, line) in lines.iter().enumerate() {
            let (ratio, y) = (line.comparison.ratio, ROW * (index as f64 + 1.5));
            let (end, is_better) = (scale.at(ratio), (ratio <= 1.0) != (measure.unit() == Unit::SpeedUp));
            canvas.line([LABELS_END + 10.0, y], [BARS_END, y], GRID)?;
            canvas.text([LABELS_END, y], Anchor::End, "black", &line.label)?;
            canvas.bar(
                [end.min(parity), y - 7.0],
                [(end - parity).abs(), 14.0],
                if is_better { OURS } else { PEER },
            )?;
            canvas.text([WIDTH - 4.0, y], Anchor::End, "black", &format!("{ratio:.3}"))?;
        }
        canvas.line([parity, ROW], [parity, bottom], "black")?;
        canvas.text([parity, bottom + ROW / 2.0], Anchor::Middle, "black", "equal")?;
        if let Some(bound) = bound {
            let x = scale.at(bound.ratio());
            canvas.line([x, ROW], [x, bottom], QUIET)?;
            canvas.text([x, ROW / 2.0], Anchor::Middle, QUIET, &format!("target: {bound}"))?;
        }
        canvas.close()
    }
}
