//! The compilations that are guarded, and how each is measured.
//!
//! The count must not depend on where the checkout is or who runs it. So `vct` and its input go by fixed relative
//! names, there is one thread, the environment holds only `PATH`, and the output goes nowhere.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use vct_benches::instructions;
use vct_fixtures::process::{Run, in_parallel};
use vct_fixtures::{corpus, paths};

use self::Backend::{C, Llvm};
use self::Input::{Corpus, CorpusAsHir, Sample};
use crate::baseline::Cost;

/// The largest comes first, so that the parallel run ends soonest.
const CASES: [(Input, Backend); 7] = [
    (Corpus("lua"), Llvm),
    (Corpus("bzip2"), C),
    (Corpus("zlib"), Llvm),
    (CorpusAsHir("lz4"), C),
    (CorpusAsHir("lz4"), Llvm),
    (Sample("panics"), C),
    (Sample("panics"), Llvm),
];

#[derive(Clone, Copy)]
enum Input {
    Corpus(&'static str),
    /// Printed by `-emit-hir`, for HIR text of a real size.
    CorpusAsHir(&'static str),
    /// For what imported C never has, such as checks and `defer`, and for the cost of starting.
    Sample(&'static str),
}

impl Input {
    fn file_name(self) -> String {
        match self {
            Corpus(name) => format!("{name}.ll"),
            CorpusAsHir(name) | Sample(name) => format!("{name}.vct"),
        }
    }

    fn write_into(self, folder: &Path) -> Result<()> {
        let llvm_ir = |name: &str| -> Result<PathBuf> { Ok(corpus::select(&[name.into()])?[0].build()?.llvm_ir()) };
        let file = folder.join(self.file_name());
        match self {
            Corpus(name) => Ok(symlink(llvm_ir(name)?, file)?),
            Sample(_) => Ok(symlink(paths::fixture("samples").join(self.file_name()), file)?),
            CorpusAsHir(name) => {
                Corpus(name).write_into(folder)?;
                let mut vct = Command::new(folder.join(VCT));
                vct.current_dir(folder).args(["-emit-hir", &Corpus(name).file_name(), "-o"]).arg(file).read().map(drop)
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Backend {
    C,
    Llvm,
}

const VCT: &str = "./vct";

#[derive(Deserialize)]
struct TimeReport {
    peak_arena_bytes: u64,
}

/// Holds a folder for each case, in which its profile stays.
pub fn folder() -> PathBuf {
    paths::target("guard")
}

pub fn measure(vct: &Path) -> Result<BTreeMap<String, Cost>> {
    if folder().exists() {
        fs::remove_dir_all(folder())?;
    }
    let costs = in_parallel(&CASES, |&(input, backend)| {
        let name = format!("{}-to-{}", input.file_name(), if backend == C { "c" } else { "llvm" });
        let cost = cost(vct, input, backend, &folder().join(&name)).with_context(|| name.clone())?;
        Ok((name, cost))
    })?;
    Ok(costs.into_iter().collect())
}

fn cost(vct: &Path, input: Input, backend: Backend, folder: &Path) -> Result<Cost> {
    fs::create_dir_all(folder)?;
    symlink(vct, folder.join(VCT))?;
    input.write_into(folder)?;
    let compile = |mut command: Command| {
        command.current_dir(folder).env_clear().envs(env::var_os("PATH").map(|path| ("PATH", path)));
        command.args(["-O2", "-j1", "-S", "-o", "-"]).args((backend == Llvm).then_some("-emit-llvm"));
        command.arg(input.file_name()).stdout(Stdio::null());
        command
    };
    compile(instructions::counting(Path::new(VCT), folder)?).read()?;

    // In a run of its own, since the report reads the clock and prints times, which takes a varying count.
    let output = compile(Command::new(vct)).args(["-w", "-ftime-report=json"]).output()?;
    let text = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "vct -ftime-report=json failed ({})\n{text}", output.status);
    let report: TimeReport = serde_json::from_str(&text).context("cannot read vct's time report")?;
    Ok(Cost { instructions: instructions::total_in(folder)?, peak_arena_bytes: report.peak_arena_bytes })
}
