//! Takes the chosen measures of one program.

use anyhow::Result;
use vct_benches::comparison::Comparison;
use vct_benches::sample::{Pairs, Side};

use crate::measure::{Figure, Measure};
use crate::options::Options;
use crate::pipeline::Pipeline;
use crate::subject::Subject;
use crate::table::Row;

fn chosen(subject: &Subject, options: &Options) -> Vec<(Measure, Figure, [Pipeline; 2])> {
    let on_subject =
        |&measure: &Measure| measure.on(subject.program()).map(|(figure, pipelines)| (measure, figure, pipelines));
    options.measures.iter().filter_map(on_subject).collect()
}

/// Writes the IR that the measures start from.
pub fn write_inputs(subject: &Subject, options: &Options) -> Result<()> {
    chosen(subject, options).into_iter().try_for_each(|(.., [ours, _])| subject.input(ours.level()).map(drop))
}

/// Time and memory are read off the same runs, and the programs are built from what those write.
pub fn time_compilers(subject: &mut Subject, options: &Options) -> Result<()> {
    let mut timed = chosen(subject, options).into_iter().filter(|(_, figure, _)| figure.is_of_compiler());
    timed.try_for_each(|(.., pipelines)| subject.time_compilers(pipelines))
}

/// Does the slow work that the measures need and that other work on the machine cannot disturb.
pub fn prepare(subject: &Subject, options: &Options) -> Result<()> {
    let mut built = Vec::new();
    for (_, figure, pipelines) in chosen(subject, options) {
        for pipeline in pipelines {
            if !figure.is_of_compiler() && !built.contains(&pipeline) {
                subject.build(pipeline)?;
                built.push(pipeline);
            }
            if figure == Figure::Instructions {
                subject.count_instructions(pipeline)?;
            }
        }
    }
    Ok(())
}

/// Takes the measures of a prepared program.
pub fn measures(subject: &Subject, options: &Options) -> Result<Vec<Row>> {
    let program = subject.program();
    let mut rows = Vec::new();
    for (measure, figure, pipelines @ [ours, peer]) in chosen(subject, options) {
        let pipeline_of = |side| if side == Side::Ours { ours } else { peer };
        let comparison = match figure {
            Figure::CompileTime | Figure::PeakMemory => {
                subject.compilations(pipelines).expect("the compilers are timed first").compare(|usage| match figure {
                    Figure::PeakMemory => usage.peak_bytes as f64,
                    _ => usage.seconds(options.clock),
                })
            }
            Figure::RunTime => {
                eprintln!("{}: timing the programs of {ours} and {peer}", program.name);
                let pairs = Pairs::run(options.run_pairs, |side| Ok(subject.workload(pipeline_of(side))))?;
                pairs.compare(|usage| usage.seconds(options.clock))
            }
            Figure::Instructions => {
                Comparison::exact(subject.count_instructions(ours)? as f64, subject.count_instructions(peer)? as f64)
            }
            Figure::TextSize => Comparison::exact(subject.text_size(ours)? as f64, subject.text_size(peer)? as f64),
        };
        rows.push(Row { measure, name: program.name.into(), group: Some(program.group), comparison });
    }
    Ok(rows)
}
