//! Shows the results on a terminal.

use std::fmt::{self, Display, Formatter};

use crate::measure::{Measure, Unit};
use crate::sample::Clock;
use crate::table::{Comparison, Table};

impl Display for Table {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        for &measure in Measure::ALL {
            let groups = self.groups(measure);
            let own_rows = self.own.iter().find(|(own, _)| *own == measure).map_or(&[][..], |(_, rows)| rows);
            let peer = measure.peer();
            if groups.is_empty() && own_rows.is_empty() {
                continue;
            }
            let clock = match (measure.unit(), self.clock) {
                (Unit::Seconds, Clock::Processor) => " (processor time)",
                _ => "",
            };
            writeln!(out, "\n{}: {}{clock}", measure.name(), measure.description())?;
            write_cells(out, "", ["vct", peer, &format!("vct/{peer}"), &format!("{peer}/vct"), "vct/vct"])?;
            for (name, comparison) in own_rows {
                write_row(out, name, *comparison, measure.unit())?;
            }
            for (group, rows) in groups {
                for row in &rows {
                    write_row(out, row.program.name, row.comparison, measure.unit())?;
                }
                if rows.len() > 1 {
                    let label = format!("geomean of {} ({})", rows.len(), group.name());
                    write_row(out, &label, Comparison::mean(&rows), measure.unit())?;
                }
            }
        }
        if !self.own.is_empty() || self.rows.iter().any(|row| row.comparison.noise.is_some()) {
            writeln!(
                out,
                "\nRatios are medians over back-to-back pairs. vct/vct, a binary against itself, is the noise floor."
            )?;
        }
        Ok(())
    }
}

fn write_row(out: &mut Formatter, label: &str, comparison: Comparison, unit: Unit) -> fmt::Result {
    let Comparison { ours, peer, ratio, noise } = comparison;
    let noise = noise.map_or("-".to_owned(), |noise| format!("{noise:.3}"));
    let cells =
        [quantity(ours, unit), quantity(peer, unit), format!("{ratio:.3}"), format!("{:.2}", ratio.recip()), noise];
    write_cells(out, label, cells)
}

fn write_cells(out: &mut Formatter, label: &str, cells: [impl Display; 5]) -> fmt::Result {
    write!(out, "  {label:<24}")?;
    for cell in cells {
        write!(out, "{cell:>12}")?;
    }
    writeln!(out)
}

fn quantity(value: f64, unit: Unit) -> String {
    match unit {
        Unit::Seconds if value < 1e-5 => format!("{:.2} ns", value * 1e9),
        Unit::Seconds if value < 0.1 => format!("{:.3} ms", value * 1e3),
        Unit::Seconds => format!("{value:.3} s"),
        Unit::Bytes => format!("{:.1} MiB", value / f64::from(1 << 20)),
        Unit::Instructions => format!("{:.1} M", value / 1e6),
    }
}

#[cfg(test)]
mod tests {
    use vct_fixtures::corpus;

    use super::*;
    use crate::table::Row;

    #[test]
    fn each_group_has_its_own_geometric_mean() {
        let programs = corpus::select(&["lua", "zlib", "floats"].map(String::from)).unwrap();
        let row =
            |(program, ours)| Row { measure: Measure::Instructions, program, comparison: Comparison::exact(ours, 2e6) };
        let rows = programs.into_iter().zip([2e6, 8e6, 20e6]).map(row).collect();
        let expected = "
instructions: executed by the optimised programs, counted by valgrind
                                   vct        llvm    vct/llvm    llvm/vct     vct/vct
  lua                            2.0 M       2.0 M       1.000        1.00           -
  zlib                           8.0 M       2.0 M       4.000        0.25           -
  geomean of 2 (corpus)          4.0 M       2.0 M       2.000        0.50           -
  floats                        20.0 M       2.0 M      10.000        0.10           -
";
        let table = Table { clock: Clock::Elapsed, rows, own: Vec::new() };
        assert_eq!(table.to_string(), expected);
    }
}
