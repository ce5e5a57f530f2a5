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

/// Does the slow work that the measures need and that other work on the machine cannot disturb.
pub fn prepare(subject: &Subject, options: &Options) -> Result<()> {
    let mut built = Vec::new();
    for (_, figure, pipelines) in chosen(subject, options) {
        for pipeline in pipelines {
            if !matches!(figure, Figure::CompileTime | Figure::PeakMemory) && !built.contains(&pipeline) {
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
    // Time and memory are read off the same runs.
    let mut compilations: Vec<([Pipeline; 2], Pairs)> = Vec::new();
    let mut rows = Vec::new();
    for (measure, figure, pipelines @ [ours, peer]) in chosen(subject, options) {
        let pipeline_of = |side| if side == Side::Ours { ours } else { peer };
        let comparison = match figure {
            Figure::CompileTime | Figure::PeakMemory => {
                let index = compilations.iter().position(|(timed, _)| *timed == pipelines);
                let index = index.unwrap_or(compilations.len());
                if index == compilations.len() {
                    eprintln!("{}: timing the compilers {ours} and {peer}", program.name);
                    let count =
                        if matches!(peer, Pipeline::Gcc(_)) { options.gcc_pairs } else { options.compile_pairs };
                    compilations.push((pipelines, Pairs::run(count, |side| subject.compiler(pipeline_of(side)))?));
                }
                compilations[index].1.compare(|usage| match figure {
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
