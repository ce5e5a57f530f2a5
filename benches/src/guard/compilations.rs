//! The compilations that are guarded, and how each is measured.
//!
//! The count must not depend on where the checkout is or who runs it. So the host and its input go by fixed relative
//! names, there is one thread, the environment holds only `PATH`, and the output goes nowhere.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use vct_fixtures::process::{Run, in_parallel};
use vct_fixtures::tool::Tool;
use vct_fixtures::{corpus, large_program, paths};
use xtask::packaging::{Dist, Linkage};

use self::Backend::{C, Llvm, Native};
use self::Input::{Corpus, CorpusAsHir, DebugBuild, Sample};
use crate::baseline::Cost;
use crate::stages;

/// The largest comes first, so that the parallel run ends soonest.
const CASES: [(Input, Backend); 10] = [
    (Corpus("lua"), Llvm),
    (Corpus("bzip2"), C),
    (Corpus("zlib"), Native),
    (Corpus("zlib"), Llvm),
    (CorpusAsHir("lz4"), C),
    (CorpusAsHir("lz4"), Llvm),
    (DebugBuild, Native),
    (Sample("panics"), C),
    (Sample("panics"), Llvm),
    (Sample("panics"), Native),
];

const DEBUG_BUILD_LINES: usize = 2000;

#[derive(Clone, Copy)]
enum Input {
    Corpus(&'static str),
    /// Printed by `-emit-hir`, for HIR text of a real size.
    CorpusAsHir(&'static str),
    /// For what imported C never has, such as checks and `defer`, and for the cost of starting.
    Sample(&'static str),
    /// The language-shaped program, as its author would build it.
    DebugBuild,
}

impl Input {
    fn file_name(self) -> String {
        match self {
            Corpus(name) => format!("{name}.ll"),
            CorpusAsHir(name) | Sample(name) => format!("{name}.vct"),
            DebugBuild => "debug.vct".into(),
        }
    }

    fn flags(self) -> &'static [&'static str] {
        match self {
            Corpus(_) | CorpusAsHir(_) | Sample(_) => &["-O2"],
            DebugBuild => &["-O0", "-g"],
        }
    }

    fn write_into(self, vct: &Path, folder: &Path) -> Result<()> {
        let llvm_ir = |name: &str| -> Result<PathBuf> { Ok(corpus::select(&[name.into()])?[0].build()?.llvm_ir()) };
        let file = folder.join(self.file_name());
        match self {
            Corpus(name) => Ok(symlink(llvm_ir(name)?, file)?),
            Sample(_) => Ok(symlink(paths::fixture("samples").join(self.file_name()), file)?),
            DebugBuild => Ok(fs::write(file, large_program::generate(DEBUG_BUILD_LINES, 0).hir)?),
            CorpusAsHir(name) => {
                Corpus(name).write_into(vct, folder)?;
                let mut vct = Command::new(vct);
                vct.current_dir(folder).args(["-emit-hir", &Corpus(name).file_name(), "-o"]).arg(file).read().map(drop)
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Backend {
    C,
    Llvm,
    Native,
}

impl Backend {
    pub fn name(self) -> &'static str {
        match self {
            C => "c",
            Llvm => "llvm",
            Native => "native",
        }
    }

    pub fn flag(self) -> &'static str {
        match self {
            C => "-backend=c",
            Llvm => "-backend=llvm",
            Native => "-backend=native",
        }
    }

    /// What it writes by itself: as the host names that, and as the command does.
    fn product(self) -> [&'static str; 2] {
        match self {
            C | Llvm => ["text", "-S"],
            Native => ["object", "-c"],
        }
    }

    pub fn compiler(self) -> Tool {
        match self {
            C | Native => Tool::Gcc,
            Llvm => Tool::Clang,
        }
    }
}

const PROFILE: &str = "callgrind.out";

#[derive(Deserialize)]
struct TimeReport {
    peak_arena_bytes: u64,
}

/// Holds a folder for each case, in which its profile stays.
pub fn folder() -> PathBuf {
    paths::target("guard")
}

pub fn measure(library: &Dist, vct: &Path) -> Result<BTreeMap<String, Cost>> {
    if folder().exists() {
        fs::remove_dir_all(folder())?;
    }
    fs::create_dir_all(folder())?;
    // Only the static library keeps the names of its functions.
    let mut gcc = Tool::Gcc.command()?;
    gcc.args(["-O2", "-Wall", "-Wextra", "-Werror"]).arg(paths::workspace().join("benches/guard/host.c"));
    gcc.args(library.link(Linkage::Static)).arg("-o").arg(folder().join("host")).read()?;
    let costs = in_parallel(&CASES, |&(input, backend)| {
        let name = format!("{}-to-{}", input.file_name(), backend.name());
        let cost = cost(vct, input, backend, &folder().join(&name)).with_context(|| name.clone())?;
        Ok((name, cost))
    })?;
    Ok(costs.into_iter().collect())
}

fn cost(vct: &Path, input: Input, backend: Backend, folder: &Path) -> Result<Cost> {
    fs::create_dir_all(folder)?;
    input.write_into(vct, folder)?;
    let compile = |command: &mut Command| {
        command.current_dir(folder).env_clear().envs(env::var_os("PATH").map(|path| ("PATH", path)));
        command.arg(input.file_name()).args(input.flags()).args(["-j1", backend.flag()]).stdout(Stdio::null());
    };
    let (mut valgrind, [product, product_flag]) = (Tool::Valgrind.command()?, backend.product());
    compile(
        valgrind
            .args(stages::CALLGRIND_FLAGS)
            .arg(format!("--callgrind-out-file={PROFILE}"))
            .args(["../host", product]),
    );
    valgrind.read()?;

    let mut command = Command::new(vct);
    compile(command.args(["-w", "-ftime-report=json", product_flag, "-o", "-"]));
    let output = command.output()?;
    let text = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "vct -ftime-report=json failed ({})\n{text}", output.status);
    let report: TimeReport = serde_json::from_str(&text).context("cannot read vct's time report")?;
    let stages = stages::split(&fs::read_to_string(folder.join(PROFILE))?)?;
    Ok(Cost { peak_arena_bytes: report.peak_arena_bytes, stages })
}
