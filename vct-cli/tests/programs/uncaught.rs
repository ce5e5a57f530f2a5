//! A panic that nothing catches prints its position and message, after all earlier output, and exits with 101.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use vct_fixtures::process::{check_same, with_time_limit};

use crate::trial;
use crate::vct::Build;

struct Case {
    name: &'static str,
    flags: &'static [&'static str],
    /// They start on line 3 of their file.
    items: &'static str,
    output: &'static str,
    /// How standard error ends.
    report: &'static str,
}

const DEFERS: &str = r#"fn fail() { defer { @print("inner"); }
panic("boom"); }
fn main() -> i32 { defer { @print("outer"); } @print("before"); fail(); return 0; }"#;

const CASES: &[Case] = &[
    Case {
        name: "check",
        flags: &[],
        items: r#"fn ratio(n: i32) -> i32 { #[loc("front end.src", 12, 34)] { return 1 / n; } }
            fn main() -> i32 { @print(ratio(1)); return ratio(0); }"#,
        output: "1\n",
        report: "front end.src:12:34: panic: division by zero\n",
    },
    Case {
        name: "defers",
        flags: &[],
        items: DEFERS,
        output: "before\ninner\nouter\n",
        report: "panic.vct:4:1: panic: boom\n",
    },
    Case {
        name: "abort",
        flags: &["-fpanic=abort"],
        items: DEFERS,
        output: "before\n",
        report: "panic.vct:4:1: panic: boom\n",
    },
    Case {
        name: "abort-in-try",
        flags: &["-fpanic=abort"],
        items: r#"fn main() -> i32 { try { panic("100%s"); } catch message { @print(message); } return 0; }"#,
        output: "",
        report: "panic.vct:3:26: panic: 100%s\n",
    },
    Case {
        name: "no-panic",
        flags: &[],
        items: r#"#[no_panic] fn quiet() { defer { @print("inner"); } panic("broken promise"); }
            fn main() -> i32 { try { quiet(); } catch message { @print(message); } return 0; }"#,
        output: "inner\n",
        report: ": panic: broken promise\n",
    },
    Case {
        name: "init",
        flags: &[],
        items: r#"#[init] fn start() { defer { @print("init"); } panic("early"); }
            fn main() -> i32 { @print("main"); return 0; }"#,
        output: "init\n",
        report: ": panic: early\n",
    },
    Case {
        name: "thread",
        flags: &["-lpthread"],
        items: r#"extern fn pthread_create(thread: *u64, attributes: ptr, start: fn(ptr) -> ptr, argument: ptr) -> i32;
            extern fn pthread_join(thread: u64, result: ptr) -> i32;
            fn work(argument: ptr) -> ptr { defer { @print("worker"); } panic("no frame below"); }
            fn main() -> i32 {
                var thread: u64;
                try { pthread_create(&thread, null, work, null); pthread_join(thread, null); } catch message { }
                return 0;
            }"#,
        output: "worker\n",
        report: ": panic: no frame below\n",
    },
];

pub fn trials() -> Vec<Trial> {
    let test = |case: &'static Case, build| {
        trial(format!("uncaught::{}::{build}", case.name), move |folder| check(case, build, folder))
    };
    CASES.iter().flat_map(|case| Build::at_every_level().map(move |build| test(case, build))).collect()
}

fn check(case: &Case, build: Build, folder: &Path) -> Result<()> {
    let source = folder.join("panic.vct");
    fs::write(&source, format!("vct 1;\nmodule uncaught;\n{}", case.items))?;
    let run = with_time_limit(&build.executable(&source, case.flags, folder)?)?.output()?;
    let report = String::from_utf8_lossy(&run.stderr);
    ensure!(run.status.code() == Some(101), "it ended with {}", run.status);
    ensure!(report.ends_with(case.report) && report.lines().count() == 1, "it reported {report:?}");
    check_same(case.output.as_bytes(), &run.stdout)
}
