//! The listings that the tables of flags, passes and budgets give.

use super::flags::{self, Flag, Value};
use super::{Budget, Config, Pass};

const INTRODUCTION: &str = "\
Usage: vct [flags] input... [-- program arguments]

Compiles HIR text (.vct) and LLVM IR (.ll) to optimised C, LLVM IR, objects, an executable or a
C library, or runs them.
C files, objects and libraries go to the system compiler, - is standard input, and @FILE holds more arguments.
";

const EXIT_STATUS: &str = "
Exit status: 0 for success, 1 for bad input or a failed system compiler, 2 for bad usage,
70 for an internal error, and the program's own status under -run, -jit and -interpret.
";

/// A flag as it is written, with a placeholder for its value.
pub(super) fn spelling(flag: &Flag) -> String {
    match flag.value {
        Value::None => flag.name.to_owned(),
        Value::AfterEquals(placeholder) => format!("{}={placeholder}", flag.name),
        Value::SeparateOrEquals(placeholder) | Value::Separate(placeholder) | Value::SeparateOrJoined(placeholder) => {
            format!("{} {placeholder}", flag.name)
        }
    }
}

/// The text of `--help`.
pub fn usage() -> String {
    let row = |spelling: &str, help: &str| format!("  {spelling:<20} {help}\n");
    let mut text = INTRODUCTION.to_owned();
    for group in flags::GROUPS {
        text += &format!("\n{}:\n", group.title);
        if group.title == flags::PASSES_TITLE {
            text += &row("-fPASS, -fno-PASS", "Switch an optional pass on or off, whatever the level");
            text += &row("-fBUDGET=N", "Set a budget");
        }
        text.extend(group.flags.iter().map(|flag| row(&spelling(flag), flag.help)));
        if group.title == flags::WARNINGS_TITLE {
            text += &row("-W[no-]CATEGORY", "Switch one category on or off");
            text += &row("-W[no-]error=CATEGORY", "Make one category an error, or not");
            text += &format!("  Categories: {}\n", super::warnings::CATEGORIES.map(|(code, _)| code.name()).join(", "));
        }
    }
    text + EXIT_STATUS
}

/// The text of `-print-passes`: each pass's name, whether it runs under `config`, and what it does.
pub fn passes(config: &Config) -> String {
    let state = |pass| if config.runs(pass) { "on" } else { "off" };
    Pass::ALL.iter().map(|&pass| format!("{:<20} {:<4} {}\n", pass.name(), state(pass), pass.description())).collect()
}

/// The text of `-print-budgets`: each budget's name, its value under `config`, and what it bounds.
pub fn budgets(config: &Config) -> String {
    let row =
        |budget: Budget| format!("{:<24} {:<10} {}\n", budget.name(), config.budget(budget), budget.description());
    Budget::ALL.iter().copied().map(row).collect()
}
