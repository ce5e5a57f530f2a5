//! A panic that nothing catches prints its position and message, after all earlier output, and exits with 101.

use anyhow::Result;
use libtest_mimic::Trial;
use vct_codegen::config::Config;
use vct_fixtures::hirbuild::Fixture;

use crate::trial;

struct Case {
    name: &'static str,
    flags: &'static [&'static str],
    /// They start on line 3 of their file.
    items: &'static str,
    output: &'static str,
    /// All of standard error.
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
        report: "panic.vct:3:53: panic: broken promise\n",
    },
    Case {
        name: "init",
        flags: &[],
        items: r#"#[init] fn start() { defer { @print("init"); } panic("early"); }
            fn main() -> i32 { @print("main"); return 0; }"#,
        output: "init\n",
        report: "panic.vct:3:48: panic: early\n",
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
        report: "panic.vct:5:73: panic: no frame below\n",
    },
];

pub fn trials() -> Vec<Trial> {
    CASES.iter().map(|case| trial(format!("uncaught::{}", case.name), move |_| check(case))).collect()
}

fn check(case: &Case) -> Result<()> {
    let mut config = Config::new();
    config.apply_flags(case.flags)?;
    let fixture = Fixture::source("panic.vct", format!("vct 1;\nmodule uncaught;\n{}", case.items));
    Ok(fixture.config(config).stdout(case.output).stderr(case.report).status(101).check()?)
}
