//! Shows the trials on a terminal.

use std::fmt::{self, Display, Formatter};

use vct_benches::comparison::Comparison;
use vct_benches::unit::Unit;

use crate::options::{Goal, Options};
use crate::trial::{self, Trial};
use crate::variant::Symptom;

pub struct Report<'a> {
    pub options: &'a Options,
    pub trials: &'a [Trial],
}

impl Display for Report<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let (base, goal) = (self.options.base_flags.join(" "), self.options.goal);
        writeln!(out, "\nEach figure is over that of `{base}`, as a geometric mean. Less is better.")?;
        writeln!(out, "In brackets is the noise floor: the same ratio for a variant against itself.\n")?;
        let run = if goal == Goal::Instructions { "instructions" } else { "run time" };
        write_row(out, ["compile time", run, ".text"], "flags")?;
        for Trial { flags, outcome } in self.trials {
            let cells = match outcome {
                Ok(figures) => {
                    [cell(figures.compile_time), figures.run.map_or("same code".into(), cell), cell(figures.size)]
                }
                Err(failure) if failure.symptom == Symptom::Refused => ["refused", "", ""].map(String::from),
                Err(_) => ["", "WRONG", ""].map(String::from),
            };
            write_row(out, cells, &flags.join(" "))?;
        }
        if let Some(figures) = self.trials.iter().find_map(|trial| trial.outcome.as_ref().ok()) {
            let (time, size) = (Unit::Seconds.show(figures.compile_time.peer), Unit::Bytes.show(figures.size.peer));
            writeln!(out, "\nThe base compiles in {time}, to {size} of .text.")?;
        }
        for Trial { flags, outcome } in self.trials {
            if let Err(failure) = outcome {
                writeln!(out, "\n{} on {}", flags.join(" "), failure.detail.trim_end())?;
            }
        }
        match trial::best(self.trials, goal) {
            Some(best) => writeln!(out, "\nbest for {}: {base} {}", goal.name(), best.flags.join(" ")),
            None => writeln!(out, "\nbest for {}: {base} (nothing is clearly better)", goal.name()),
        }
    }
}

fn cell(Comparison { ratio, noise, .. }: Comparison) -> String {
    noise.map_or_else(|| format!("{ratio:.3}"), |noise| format!("{ratio:.3} ({noise:.2})"))
}

fn write_row(out: &mut Formatter, [compile_time, run, size]: [impl Display; 3], flags: &str) -> fmt::Result {
    writeln!(out, "  {compile_time:<15}{run:<15}{size:<8}{flags}")
}
