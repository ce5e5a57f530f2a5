//! Measures some flags against the base, and picks the best.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, anyhow};
use vct_benches::comparison::Comparison;
use vct_benches::sample::{Pairs, Side};
use vct_fixtures::process::{Run, in_parallel};

use crate::options::{Goal, Options};
use crate::program::Program;
use crate::variant::{Failure, Variant};

/// The least gain in a time that is believed, however quiet the machine seems.
const LEAST_TIMED_GAIN: f64 = 0.02;
/// The least gain in a count that is worth a flag.
const LEAST_COUNTED_GAIN: f64 = 0.001;

/// A variant's figures as ours, and the base's as the peer's.
#[derive(Clone, Copy)]
pub struct Figures {
    pub compile_time: Comparison,
    /// In instructions if they are the goal, and otherwise in seconds. None if the code is the same as the base's.
    pub run: Option<Comparison>,
    pub size: Comparison,
}

impl Figures {
    fn mean(all: &[Self]) -> Self {
        let runs = all.iter().map(|one| one.run.unwrap_or(Comparison::exact(1.0, 1.0)));
        Self {
            compile_time: Comparison::mean(all.iter().map(|one| one.compile_time)),
            run: all.iter().any(|one| one.run.is_some()).then(|| Comparison::mean(runs)),
            size: Comparison::mean(all.iter().map(|one| one.size)),
        }
    }

    /// The goal's ratio, if it is below the base's by more than the noise.
    fn gain(&self, goal: Goal) -> Option<f64> {
        let Comparison { ratio, noise, .. } = match goal {
            Goal::RunTime | Goal::Instructions => self.run?,
            Goal::Size => self.size,
            Goal::CompileTime => self.compile_time,
        };
        let margin = noise.map_or(LEAST_COUNTED_GAIN, |noise| (noise - 1.0).abs().max(LEAST_TIMED_GAIN));
        (ratio < 1.0 - margin).then_some(ratio)
    }
}

pub struct Trial {
    pub flags: Vec<String>,
    /// Geometric means over the programs.
    pub outcome: Result<Figures, Failure>,
}

/// The trial that does best, if any beats the base. Of equals it is the first, which has the fewest flags.
pub fn best(trials: &[Trial], goal: Goal) -> Option<&Trial> {
    let gains = trials.iter().filter_map(|trial| Some((trial, trial.outcome.as_ref().ok()?.gain(goal)?)));
    gains.min_by(|left, right| left.1.total_cmp(&right.1)).map(|(trial, _)| trial)
}

/// A program under the base flags.
struct Reference {
    program: Program,
    generated_text: Vec<u8>,
    built: Variant,
}

/// The programs under the base flags, which every trial is measured against.
pub struct Base<'a> {
    options: &'a Options,
    scratch: &'a Path,
    references: Vec<Reference>,
}

impl<'a> Base<'a> {
    pub fn new(options: &'a Options, scratch: &'a Path) -> Result<Self> {
        eprintln!("building with {}", options.base_flags.join(" "));
        let references = in_parallel(&options.sources, |source| {
            let program = Program::new(source, options, scratch)?;
            let generated_text = generator(&program, &[], options).read()?;
            let built = Variant::new(&program, &[], options, scratch)?;
            let built = built.map_err(|failure| anyhow!("the base flags fail on {}", failure.detail))?;
            Ok(Reference { program, generated_text, built })
        })?;
        Ok(Self { options, scratch, references })
    }

    pub fn try_flags(&self, flags: Vec<String>) -> Result<Trial> {
        eprintln!("trying {}", flags.join(" "));
        // Most settings leave most programs as they were, and then there is nothing to build or to run.
        let variants = in_parallel(&self.references, |Reference { program, generated_text, .. }| {
            if generator(program, &flags, self.options).read().is_ok_and(|text| text == *generated_text) {
                return Ok(None);
            }
            Variant::new(program, &flags, self.options, self.scratch).map(Some)
        })?;
        let variants = match variants.into_iter().map(Option::transpose).collect::<Result<Vec<_>, _>>() {
            Ok(variants) => variants,
            Err(failure) => return Ok(Trial { flags, outcome: Err(failure) }),
        };
        let measure = |(reference, variant): (_, &Option<_>)| self.measure(reference, variant.as_ref(), &flags);
        let figures = self.references.iter().zip(&variants).map(measure).collect::<Result<Vec<_>>>()?;
        Ok(Trial { flags, outcome: Ok(Figures::mean(&figures)) })
    }

    fn measure(&self, reference: &Reference, variant: Option<&Variant>, flags: &[String]) -> Result<Figures> {
        let (Reference { program, built: base, .. }, options) = (reference, self.options);
        let time = |command: &dyn Fn(Side) -> Command| {
            let pairs = Pairs::run(options.pairs, |side| Ok(command(side)));
            pairs.map(|pairs| pairs.compare(|usage| usage.seconds(options.clock)))
        };
        let run = |variant: &Variant| match variant.instructions.zip(base.instructions) {
            Some((ours, peer)) => Ok(Comparison::exact(ours as f64, peer as f64)),
            None => {
                time(&|side| program.workload(if side == Side::Ours { &variant.executable } else { &base.executable }))
            }
        };
        Ok(Figures {
            compile_time: time(&|side| generator(program, if side == Side::Ours { flags } else { &[] }, options))?,
            run: variant.map(run).transpose()?,
            size: Comparison::exact(variant.unwrap_or(base).text_bytes as f64, base.text_bytes as f64),
        })
    }
}

/// The command that prints the back end's text, which is all of `vct`'s own work.
fn generator(program: &Program, flags: &[String], options: &Options) -> Command {
    let mut vct = options.vct(flags);
    vct.args(["-S", "-o", "-"]).args(program.front_end.import_flags()).arg(&program.input);
    vct
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gain_within_the_noise_is_not_advised() {
        let trial = |(ratio, noise): (f64, f64)| {
            let same = Comparison::exact(1.0, 1.0);
            let run = Some(Comparison { ratio, noise: Some(noise), ..same });
            Trial { flags: vec![ratio.to_string()], outcome: Ok(Figures { compile_time: same, run, size: same }) }
        };
        let trials = [(0.99, 1.0), (0.8, 1.3), (0.95, 1.01), (0.9, 0.99)].map(trial);
        assert!(best(&trials[..2], Goal::RunTime).is_none());
        assert_eq!(best(&trials, Goal::RunTime).unwrap().flags, ["0.9"]);
        assert!(best(&trials, Goal::Size).is_none());
    }
}
