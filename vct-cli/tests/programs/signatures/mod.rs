//! The C ABI, on generated signatures: callers from gcc, clang and both back ends are linked with callees from each
//! of them, and every field of every argument and result must arrive.

mod disputes;
mod generate;
mod source;
mod types;

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use vct_fixtures::process::{Run, in_parallel, with_time_limit};
use vct_fixtures::tool::Tool;
use vct_fixtures::{FULL_TESTS_VARIABLE, paths};

use self::generate::{Signature, Suite, generate};
use self::source::Language;
use crate::trial;
use crate::vct::{Build, Level};

const SIGNATURES_PER_SEED: usize = 100;

pub fn trials() -> Vec<Trial> {
    let seeds = if env::var_os(FULL_TESTS_VARIABLE).is_some() { 1..=8 } else { 1..=1 };
    seeds.map(|seed| trial(format!("signatures::seed-{seed}"), move |folder| check_seed(seed, folder))).collect()
}

#[derive(Clone, Copy)]
enum Compiler {
    System(Tool, Level),
    Vct(Build),
}

impl Compiler {
    fn all() -> Vec<Self> {
        let system = [Tool::Gcc, Tool::Clang].map(|tool| [Level::O0, Level::O2].map(|level| Self::System(tool, level)));
        system.into_iter().flatten().chain(Build::all().map(Self::Vct)).collect()
    }

    fn name(self) -> String {
        match self {
            Self::System(tool, level) => format!("{}{}", tool.name(), level.flag()),
            Self::Vct(build) => format!("vct::{build}"),
        }
    }

    fn departs_on(self, signature: &Signature) -> bool {
        match self {
            Self::System(Tool::Gcc, level) => disputes::gcc_departs(signature, level),
            Self::System(..) => disputes::clang_departs(signature),
            Self::Vct(_) => false,
        }
    }

    /// Compiles whichever of the files named `stem` is in this compiler's language.
    fn compile(self, stem: &str, folder: &Path) -> Result<PathBuf> {
        let source = |language: Language| folder.join(stem).with_extension(language.extension());
        let mut command;
        match self {
            Self::System(tool, level) => {
                command = tool.command()?;
                command.args(["-w", level.flag()]).arg(source(Language::C))
            }
            Self::Vct(build) => {
                command = build.command(&source(Language::Hir))?;
                command.arg("-fverify-each")
            }
        };
        let object = folder.join(format!("{stem}-{}.o", self.name()));
        command.arg("-c").arg("-o").arg(&object).read()?;
        Ok(object)
    }
}

/// A program made of one compiler's callers and another's callees.
struct Pairing {
    name: String,
    objects: [PathBuf; 2],
    /// The signatures to run, each with the number of its fields.
    signatures: Vec<(usize, usize)>,
}

fn check_seed(seed: u64, folder: &Path) -> Result<()> {
    let suite = generate(seed, SIGNATURES_PER_SEED);
    for language in [Language::C, Language::Hir] {
        fs::write(folder.join("callers").with_extension(language.extension()), language.callers(&suite))?;
        fs::write(folder.join("callees").with_extension(language.extension()), language.callees(&suite))?;
    }
    let compilers = Compiler::all();
    let [callers, callees] =
        ["callers", "callees"].map(|stem| in_parallel(&compilers, |one| one.compile(stem, folder)));
    let (callers, callees, main) = (callers?, callees?, compile_main(&suite, folder)?);

    let mut pairings = Vec::new();
    for (caller, caller_object) in compilers.iter().zip(&callers) {
        for (callee, callee_object) in compilers.iter().zip(&callees) {
            let signatures = (suite.signatures.iter().enumerate())
                .filter(|(_, signature)| !caller.departs_on(signature) && !callee.departs_on(signature))
                .map(|(index, signature)| (index, signature.values().map(|value| value.fields.len()).sum()))
                .collect();
            let name = format!("{} calls {}", caller.name(), callee.name());
            pairings.push(Pairing { name, objects: [caller_object.clone(), callee_object.clone()], signatures });
        }
    }
    in_parallel(&pairings, |pairing| pairing.check(&main, folder)).map(drop)
}

fn compile_main(suite: &Suite, folder: &Path) -> Result<PathBuf> {
    let names: Vec<_> = (0..suite.signatures.len()).map(|index| format!("caller_{index}")).collect();
    let table =
        format!("void {}(void);\nvoid (*const callers[])(void) = {{{}}};\n", names.join("(void), "), names.join(", "));
    fs::write(folder.join("main.c"), fs::read_to_string(paths::fixture("signatures/main.c"))? + &table)?;
    Compiler::System(Tool::Gcc, Level::O0).compile("main", folder)
}

impl Pairing {
    fn check(&self, main: &Path, folder: &Path) -> Result<()> {
        let Self { name, objects, signatures } = self;
        ensure!(signatures.len() > SIGNATURES_PER_SEED / 2, "{name}: most signatures are left out");
        let program = folder.join(name);
        Tool::Gcc.command()?.arg(main).args(objects).arg("-o").arg(&program).read()?;
        let numbers = signatures.iter().map(|(index, _)| index.to_string());
        let output = String::from_utf8(with_time_limit(&program)?.args(numbers).read()?)?;
        let mut faults: Vec<_> = output.lines().filter(|line| line.contains("expected")).map(str::to_owned).collect();
        for (index, fields) in signatures {
            if !output.contains(&format!("signature {index}: checked {fields}\n")) {
                faults.push(format!("signature {index}: did not check its {fields} fields"));
            }
        }
        ensure!(faults.is_empty(), "{name}:\n{}", faults.join("\n"));
        Ok(())
    }
}
