//! The generated programs that are guarded: how many instructions each executes on a small workload.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use vct_benches::instructions;
use vct_fixtures::process::{Run, in_parallel};
use vct_fixtures::{corpus, paths};

use crate::compilations::Backend::{self, C, Llvm, Native};
use crate::compilations::folder;

#[derive(Clone, Copy)]
enum Source {
    /// With the argument that shrinks its workload.
    Corpus(&'static str, &'static str),
    CheckedLoop(&'static str),
}

/// Through LLVM and natively only libVCT optimises, so those show most. The largest comes first.
const CASES: [(Source, Backend); 15] = [
    (Source::Corpus("lua", "40"), Llvm),
    (Source::Corpus("lua", "40"), Native),
    (Source::Corpus("bzip2", "60000"), Llvm),
    (Source::Corpus("bzip2", "60000"), Native),
    (Source::Corpus("zlib", "100000"), Llvm),
    (Source::Corpus("zlib", "100000"), Native),
    (Source::CheckedLoop("matrix"), Llvm),
    (Source::CheckedLoop("matrix"), Native),
    (Source::CheckedLoop("matrix"), C),
    (Source::CheckedLoop("sieve"), Llvm),
    (Source::CheckedLoop("sieve"), Native),
    (Source::CheckedLoop("sieve"), C),
    (Source::CheckedLoop("sort"), Llvm),
    (Source::CheckedLoop("sort"), Native),
    (Source::CheckedLoop("sort"), C),
];

pub fn measure(vct: &Path) -> Result<BTreeMap<String, u64>> {
    let counts = in_parallel(&CASES, |&(source, backend)| {
        let (Source::Corpus(name, _) | Source::CheckedLoop(name)) = source;
        let name = format!("{name}-through-{}", backend.name());
        let count = count(vct, source, backend, &folder().join(&name)).with_context(|| name.clone())?;
        Ok((name, count))
    })?;
    Ok(counts.into_iter().collect())
}

fn count(vct: &Path, source: Source, backend: Backend, folder: &Path) -> Result<u64> {
    fs::create_dir_all(folder)?;
    let (mut build, mut run) = (Command::new(vct), instructions::counting("./program".as_ref(), folder)?);
    build.current_dir(folder).env_remove("CC").args(["-O2", "-o", "program", backend.flag()]);
    build.arg(format!("-cc={}", backend.compiler().name()));
    match source {
        Source::Corpus(name, workload) => {
            let built = corpus::select(&[name.into()])?[0].build()?;
            build.arg(built.llvm_ir());
            run.args(built.arguments()).arg(workload);
        }
        Source::CheckedLoop(name) => {
            _ = build.arg(paths::fixture("checked-loops").join(name).with_extension("vct")).arg("-DROUNDS=2")
        }
    }
    build.read()?;
    run.current_dir(folder).read()?;
    instructions::total_in(folder)
}
