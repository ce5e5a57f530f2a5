//! Shows the results on a terminal.

use std::fmt::{self, Display, Formatter};

use super::{NOISE_NOTE, caption, cells, headings};
use crate::table::Table;
use crate::target;

impl Display for Table {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        for measure in self.measures() {
            writeln!(out, "\n{}: {}", measure.name(), caption(self, measure))?;
            write_cells(out, "", headings(measure))?;
            for line in self.lines(measure) {
                write_cells(out, &line.label, cells(line.comparison, measure.unit()))?;
            }
        }
        if self.rows.iter().any(|row| row.comparison.noise.is_some()) {
            writeln!(out, "\n{NOISE_NOTE}")?;
        }
        let verdicts = target::verdicts(self);
        if !verdicts.is_empty() {
            writeln!(out, "\ntargets")?;
        }
        for verdict in verdicts {
            let [measure, subject, result, bound, outcome] = verdict.cells();
            writeln!(out, "  {measure:<24}{subject:<36}{result:>8}  {bound:<15}{outcome}")?;
        }
        Ok(())
    }
}

fn write_cells(out: &mut Formatter, label: &str, cells: [String; 5]) -> fmt::Result {
    write!(out, "  {label:<24}")?;
    for cell in cells {
        write!(out, "{cell:>12}")?;
    }
    writeln!(out)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measure::Measure;

    #[test]
    fn each_group_has_its_own_geometric_mean() {
        let figures = [("lua", 2e6), ("zlib", 8e6), ("floats", 20e6)];
        let table = Table::of(&figures.map(|(name, ours)| (Measure::Instructions, name, ours, 2e6)));
        let expected = "
instructions: executed by the optimised programs, counted by valgrind
                                   vct        llvm    vct/llvm    llvm/vct     vct/vct
  lua                            2.0 M       2.0 M       1.000        1.00           -
  zlib                           8.0 M       2.0 M       4.000        0.25           -
  geomean of 2 (corpus)          4.0 M       2.0 M       2.000        0.50           -
  floats                        20.0 M       2.0 M      10.000        0.10           -

targets
  instructions            corpus, 2 of 5                         2.000  at most 1.05   MISSED
";
        assert_eq!(table.to_string(), expected);
    }
}
