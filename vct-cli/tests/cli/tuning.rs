//! The tools for tuning: `-remarks`, `-print-after` and `-ftime-report`.

use serde_json::Value;

use crate::sandbox::Sandbox;

const MODULE: &str = "vct 1; module m;
extern fn touch(p: *i32);
fn square(x: i32) -> i32 { return x * x; }
#[no_inline] fn kept(x: i32) -> i32 { return x + 1; }
pub fn work(p: *i32, q: *i32, n: i32) -> i32 {
    var sum: i32 = 0;
    var shared: i32 = 0;
    touch(&shared);
    for (i: i32 in 0..n) {
        sum = sum + square(n);
        q[i] = *p;
    }
    *q = 1;
    *q = 2;
    return kept(sum) + *q;
}
";

fn said(flags: &str) -> String {
    let sandbox = Sandbox::new();
    sandbox.write("m.vct", MODULE);
    let [plain, traced] = ["", flags].map(|flags| sandbox.run(&format!("-O2 -S m.vct -o - {flags}")));
    traced.ends(0, &[]);
    assert_eq!(plain.stdout(), traced.stdout(), "{flags} changes the output");
    traced.stderr()
}

#[test]
fn a_copy_of_an_only_call_is_not_an_only_call() {
    let sandbox = Sandbox::new();
    let module = format!(
        "vct 1; module m;
        #[no_panic] extern fn touch(p: *i32);
        fn slow(p: *i32) {{ {} }}
        fn quick(p: *i32) {{ if (*p == 0) {{ slow(p); }} }}
        pub fn work(p: *i32, n: i32) {{ for (i: i32 in 0..n) {{ quick(p); quick(p); quick(p); }} }}",
        "touch(p); ".repeat(12)
    );
    sandbox.write("m.vct", &module);
    let remarks = sandbox.run("-O2 -S m.vct -o - -remarks").stderr();
    assert_eq!(remarks.matches("in `work`: inlined `quick`").count(), 3, "{remarks}");
    assert!(remarks.contains("in `work`: did not inline `slow`") && !remarks.contains("inlined `slow`"), "{remarks}");
}

#[test]
fn remarks_say_what_happened_where_and_why() {
    let remarks = said("-remarks -j1");
    for (line, remark) in [
        (10, "inline: in `work`: inlined `square`"),
        (15, "inline: in `work`: did not inline `kept`: it is `no_inline`"),
        (8, "sroa: in `work`: a variable stays in memory"),
        (3, "licm: in `work`: hoisted a `mul` out of a loop"),
        (11, "licm: in `work`: did not hoist a `load`: the loop may write to the same memory"),
        (13, "dse: in `work`: removed a store"),
        (15, "simplify: in `work`: removed a load"),
        (3, "dce: removed `square`"),
    ] {
        let is_there =
            remarks.lines().any(|found| found.starts_with(&format!("m.vct:{line}:")) && found.contains(remark));
        assert!(is_there, "line {line} lacks `{remark}` in\n{remarks}");
    }
    assert!(!remarks.contains("`touch`"), "{remarks}");
    assert_eq!(remarks, said("-remarks -j4"));
}

#[test]
fn print_after_shows_each_function_as_that_pass_left_it() {
    let body_of_work =
        |text: &str, pass: &str| text.split_once(&format!("after {pass}: @work\n")).unwrap().1.to_owned();
    assert!(body_of_work(&said("-print-after=lower"), "lower").contains("call @square"));
    let inlined = body_of_work(&said("-print-after=inline"), "inline");
    assert!(!inlined.contains("call @square") && inlined.contains("call @kept"), "{inlined}");
    assert!(said("-print-after=dead-checks").contains("after dead-checks:\nvct 1;"));
    assert_eq!(said("-print-after=licm -print-after=dce -j1"), said("-print-after=dce -print-after=licm -j4"));
    Sandbox::new().run("-print-after=inlin hello.vct").ends(2, &["-print-passes"]);
}

#[test]
fn the_time_report_counts_rows_and_arena_bytes() {
    let report: Value = serde_json::from_str(&said("-ftime-report=json -j1")).unwrap();
    let stages = report["stages"].as_array().unwrap();
    let count =
        |name: &str, field: &str| stages.iter().find(|stage| stage["name"] == name).unwrap()[field].as_u64().unwrap();
    assert_eq!(count("parse", "rows_out"), count("lower", "rows_in"));
    // One store to `*q`, and one to the thread's panic state.
    assert_eq!(count("dse", "rows_in") - count("dse", "rows_out"), 2);
    assert!(count("parse", "arena_bytes") > 0 && count("lower", "arena_bytes") > 0);
    assert!(
        report["peak_arena_bytes"].as_u64().unwrap() >= count("parse", "arena_bytes") + count("lower", "arena_bytes")
    );
    let table = said("-ftime-report");
    assert!(table.contains("rows out") && table.lines().last().unwrap().starts_with("total"), "{table}");
}
