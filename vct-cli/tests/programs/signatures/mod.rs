//! The C ABI, on generated signatures: callers from gcc, clang and both back ends are linked with callees from each
//! of them, and every field of every argument and result must arrive. libVCT reads one suite as HIR, and another,
//! which has the types that only C has, as the IR that clang makes of it.

mod disputes;
mod generate;
mod source;
mod types;

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use vct_codegen::config::Target;
use vct_fixtures::process::{Run, in_parallel, with_time_limit};
use vct_fixtures::tool::Tool;
use vct_fixtures::{FULL_TESTS_VARIABLE, paths};

use self::generate::{Signature, Suite, generate};
use self::source::Language;
use crate::vct::{Build, Level};
use crate::{aarch64, trial};

/// How many signatures are drawn for a seed, besides the rare ones.
fn signature_count(language: Language) -> usize {
    match language {
        Language::C => 20,
        Language::Hir => 100,
    }
}

pub fn trials() -> Vec<Trial> {
    let seeds = if env::var_os(FULL_TESTS_VARIABLE).is_some() { 1..=8 } else { 1..=1 };
    let on = |seed, target: Target| {
        [(Language::Hir, ""), (Language::C, "imported::")].map(|(language, prefix)| {
            trial(format!("signatures::{}::{prefix}seed-{seed}", target.processor()), move |folder| {
                check_seed(target, language, seed, folder)
            })
        })
    };
    seeds.flat_map(|seed| Target::ALL.iter().flat_map(move |&target| on(seed, target))).collect()
}

#[derive(Clone, Copy)]
enum Compiler {
    System(Tool, Level),
    Vct(Build),
    /// libVCT, on the IR that clang makes of the C.
    Imported(Build),
}

impl Compiler {
    /// Each pairing is slow under qemu, so there the system compilers have one level.
    fn all(target: Target, language: Language) -> Vec<Self> {
        if language == Language::C {
            let system = [gcc_for(target), Tool::Clang].map(|tool| Self::System(tool, Level::O0));
            return system.into_iter().chain(Build::at(Level::O0).map(Self::Imported)).collect();
        }
        let levels: &[Level] = if target == Target::Aarch64Linux { &[Level::O0] } else { &[Level::O0, Level::O2] };
        let system = [gcc_for(target), Tool::Clang]
            .into_iter()
            .flat_map(|tool| levels.iter().map(move |&level| Self::System(tool, level)));
        system.chain(Build::all().map(Self::Vct)).collect()
    }

    fn name(self) -> String {
        match self {
            Self::System(tool, level) => format!("{}{}", tool.name(), level.flag()),
            Self::Vct(build) => format!("vct::{build}"),
            Self::Imported(build) => format!("imported::{build}"),
        }
    }

    fn is_imported(self) -> bool {
        matches!(self, Self::Imported(_))
    }

    fn departs_on(self, target: Target, signature: &Signature) -> bool {
        match self {
            Self::Vct(_) => false,
            Self::System(Tool::Gcc, level) => disputes::gcc_departs(signature, level),
            Self::System(Tool::CrossGcc, _) => disputes::gcc_departs_on_aarch64(signature),
            _ if target == Target::Aarch64Linux => disputes::clang_departs_on_aarch64(signature),
            Self::System(..) | Self::Imported(_) => disputes::clang_departs(signature),
        }
    }

    /// Compiles whichever of the files named `stem` is in this compiler's language.
    fn compile(self, target: Target, stem: &str, folder: &Path) -> Result<PathBuf> {
        let source = |language: Language| folder.join(stem).with_extension(language.extension());
        let mut command;
        match self {
            Self::System(tool, level) => {
                command = tool.command()?;
                command.args((tool == Tool::Clang).then(|| format!("--target={}-linux-gnu", target.processor())));
                command.args(["-w", level.flag()]).arg(source(Language::C))
            }
            Self::Vct(build) | Self::Imported(build) => {
                let hir = source(Language::Hir);
                command = build.command(&if self.is_imported() { hir.with_extension("ll") } else { hir })?;
                command.args(["-fverify-each", "-target", target.triple()])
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

fn gcc_for(target: Target) -> Tool {
    if target == Target::Aarch64Linux { Tool::CrossGcc } else { Tool::Gcc }
}

fn write_sources(target: Target, language: Language, suite: &Suite, folder: &Path) -> Result<()> {
    let quad = match target {
        Target::Aarch64Linux => "typedef long double quad;\n#define QUAD(number) number##L\n",
        _ => "typedef __float128 quad;\n#define QUAD(number) number##Q\n",
    };
    for (stem, write) in [("callers", Language::callers as fn(_, _) -> String), ("callees", Language::callees)] {
        let c = folder.join(stem).with_extension(Language::C.extension());
        fs::write(&c, quad.to_owned() + &write(Language::C, suite))?;
        match language {
            Language::Hir => fs::write(c.with_extension(language.extension()), write(language, suite))?,
            Language::C => {
                let mut clang = Tool::Clang.command()?;
                clang.arg(format!("--target={}", target.triple())).args(["-w", "-S", "-emit-llvm"]);
                clang.arg(&c).arg("-o").arg(c.with_extension("ll")).read()?;
            }
        }
    }
    Ok(())
}

fn check_seed(target: Target, language: Language, seed: u64, folder: &Path) -> Result<()> {
    let suite = generate(target, language, seed, signature_count(language));
    write_sources(target, language, &suite, folder)?;
    let compilers = Compiler::all(target, language);
    let [callers, callees] =
        ["callers", "callees"].map(|stem| in_parallel(&compilers, |one| one.compile(target, stem, folder)));
    let (callers, callees, main) = (callers?, callees?, compile_main(target, &suite, folder)?);

    let mut pairings = Vec::new();
    for (caller, caller_object) in compilers.iter().zip(&callers) {
        for (callee, callee_object) in compilers.iter().zip(&callees) {
            // Linking is most of the cost, and the other suite has the remaining pairs.
            if language == Language::C && caller.is_imported() == callee.is_imported() {
                continue;
            }
            let signatures: Vec<_> = (suite.signatures.iter().enumerate())
                .filter(|(_, signature)| !caller.departs_on(target, signature) && !callee.departs_on(target, signature))
                .map(|(index, signature)| (index, signature.values().map(|value| value.fields.len()).sum()))
                .collect();
            let name = format!("{} calls {}", caller.name(), callee.name());
            ensure!(signatures.len() > suite.signatures.len() / 2, "{name}: most signatures are left out");
            pairings.push(Pairing { name, objects: [caller_object.clone(), callee_object.clone()], signatures });
        }
    }
    in_parallel(&pairings, |pairing| pairing.check(target, &main, folder)).map(drop)
}

fn compile_main(target: Target, suite: &Suite, folder: &Path) -> Result<PathBuf> {
    let names: Vec<_> = (0..suite.signatures.len()).map(|index| format!("caller_{index}")).collect();
    let table =
        format!("void {}(void);\nvoid (*const callers[])(void) = {{{}}};\n", names.join("(void), "), names.join(", "));
    fs::write(folder.join("main.c"), fs::read_to_string(paths::fixture("signatures/main.c"))? + &table)?;
    Compiler::System(gcc_for(target), Level::O0).compile(target, "main", folder)
}

impl Pairing {
    fn check(&self, target: Target, main: &Path, folder: &Path) -> Result<()> {
        let Self { name, objects, signatures } = self;
        let program = folder.join(name);
        gcc_for(target).command()?.arg(main).args(objects).arg("-o").arg(&program).read()?;
        let numbers = signatures.iter().map(|(index, _)| index.to_string());
        let mut command =
            if target == Target::Aarch64Linux { aarch64::emulated(&program)? } else { with_time_limit(&program)? };
        let output = String::from_utf8(command.args(numbers).read()?)?;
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
