//! Programs still print what they should when they are split as finely as can be, or described to a debugger.

use anyhow::Result;
use libtest_mimic::Trial;
use vct_fixtures::paths::{files_in, fixture};
use vct_fixtures::process::{Run, with_time_limit};
use vct_fixtures::tool::Tool;

use crate::cases::unoptimised_ir;
use crate::vct::{Build, Level};
use crate::{name_of, trial};

pub fn trials() -> Result<Vec<Trial>> {
    let mut trials = Vec::new();
    let programs = files_in(&fixture("samples"), "out")?.into_iter().chain(files_in(&fixture("cases"), "out")?);
    for (index, expected) in programs.enumerate() {
        let is_c = expected.with_extension("c").exists();
        for (kind, flag, level) in
            [("parts", "-fpart-size=100", Level::O2), ("debug", "-g", Level::O0), ("debug", "-g", Level::O2)]
        {
            // The many C programs take turns at the back ends.
            for build in
                Build::at(level).into_iter().skip(if is_c { index % 2 } else { 0 }).take(if is_c { 1 } else { 2 })
            {
                let expected = expected.clone();
                trials.push(trial(format!("{kind}::{}::{build}", name_of(&expected)), move |folder| {
                    let input = if is_c {
                        unoptimised_ir(Tool::Clang, level, &expected.with_extension("c"), folder)?
                    } else {
                        expected.with_extension("vct")
                    };
                    // LLVM only warns of debug information that is not valid.
                    with_time_limit(&build.executable(&input, &[flag, "-Werror"], folder)?)?.check_output(&expected)
                }));
            }
        }
    }
    Ok(trials)
}
