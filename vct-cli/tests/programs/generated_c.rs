//! The C that `vct` writes needs no flag, draws no warning from gcc or clang, and satisfies the sanitizers.

use std::env;
use std::fmt::{self, Display, Formatter};
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use libtest_mimic::Trial;
use vct_fixtures::process::{Run, with_time_limit};
use vct_fixtures::tool::Tool;
use vct_fixtures::{FULL_TESTS_VARIABLE, paths};

use crate::cases::unoptimised_ir;
use crate::vct::{Build, Level};
use crate::{name_of, trial};

const WARNINGS: [&str; 3] = ["-Wall", "-Wextra", "-Werror"];
const SANITIZERS: [&str; 2] = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"];

/// One way for a user to compile the generated C.
#[derive(Clone, Copy)]
pub struct Check {
    compiler: Tool,
    level: Level,
    is_sanitized: bool,
}

impl Check {
    pub const ALL: [Check; 3] = [
        Check { compiler: Tool::Gcc, level: Level::O0, is_sanitized: true },
        Check { compiler: Tool::Gcc, level: Level::O2, is_sanitized: false },
        Check { compiler: Tool::OldestClang, level: Level::O0, is_sanitized: false },
    ];
    /// gcc narrows some arithmetic before its sanitizer sees it, and clang does not.
    pub const UNNARROWED: Check = Check { compiler: Tool::ClangSanitizers, level: Level::O0, is_sanitized: true };
    const SLOW: [Check; 2] = [
        Check { compiler: Tool::Gcc, level: Level::O2, is_sanitized: true },
        Check { compiler: Tool::Clang, level: Level::O2, is_sanitized: false },
    ];

    /// Translates `input` at `level`, compiles the C, and returns the command that runs the program.
    pub fn build(self, input: &Path, level: Level, objects: &[&Path], folder: &Path) -> Result<Command> {
        let (text, executable) = (folder.join("generated.c"), folder.join("program"));
        let [through_c, _] = Build::at(level);
        through_c.command(input)?.args(["-fverify-each", "-S", "-o"]).arg(&text).read()?;
        let mut compile = self.compiler.command()?;
        compile.arg(self.level.flag()).args(WARNINGS).args(if self.is_sanitized { &SANITIZERS[..] } else { &[] });
        compile.arg(&text).args(objects).args(["-lm", "-lpthread", "-o"]).arg(&executable).read()?;
        let mut run = with_time_limit(&executable)?;
        // What a program leaks is its own affair.
        run.env("ASAN_OPTIONS", "detect_leaks=0");
        Ok(run)
    }
}

/// Its part of a test's name.
impl Display for Check {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(
            out,
            "{}{}{}",
            self.compiler.name(),
            self.level.flag(),
            if self.is_sanitized { "-sanitized" } else { "" }
        )
    }
}

pub fn trials() -> Result<Vec<Trial>> {
    let slow = if env::var_os(FULL_TESTS_VARIABLE).is_some() { &Check::SLOW[..] } else { &[] };
    let mut trials = Vec::new();
    for (folder, extension) in [("cases", "c"), ("samples", "vct")] {
        for expected in paths::files_in(&paths::fixture(folder), "out")? {
            for &check in Check::ALL.iter().chain(slow) {
                let expected = expected.clone();
                trials.push(trial(format!("generated_c::{}::{check}", name_of(&expected)), move |folder| {
                    let mut input = expected.with_extension(extension);
                    if extension == "c" {
                        input = unoptimised_ir(Tool::Clang, Level::O2, &input, folder)?;
                    }
                    check.build(&input, check.level, &[], folder)?.check_output(&expected)
                }));
            }
        }
    }
    Ok(trials)
}
