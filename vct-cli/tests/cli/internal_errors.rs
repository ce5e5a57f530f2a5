//! A panic anywhere in libVCT is one clear message and status 70, and leaves no output.

use crate::sandbox::Sandbox;

const MODULE: &str = "vct 1; module m;
fn square(x: i32) -> i32 { return x * x; }
pub fn victim(n: i32) -> i32 {
    var sum: i32 = square(3);
    #[unroll] for (i: i32 in 0..2) { sum = sum / n; }
    if (false) { sum = 0; }
    return sum;
}
fn main() -> i32 { return 0; }
";

#[test]
fn only_a_build_with_debug_assertions_can_be_given_a_fault() {
    let sandbox = Sandbox::new();
    sandbox.write("m.vct", MODULE);
    let (status, message) = if cfg!(debug_assertions) { (70, "an injected fault") } else { (2, "unknown flag") };
    sandbox.run("-S m.vct -finject-fault=lower:victim").ends(status, &[message]);
}

#[cfg(debug_assertions)]
mod injected {
    use super::*;

    #[track_caller]
    fn assert_reported(sandbox: &Sandbox, arguments: &str, stage: &str, function: &str) {
        sandbox.write("output", "older");
        let mut vct = sandbox.vct(&format!("-O2 {arguments} -o output -finject-fault={stage}:{function}"));
        let ran = sandbox.run_command(vct.env("RUST_BACKTRACE", "1").env_remove("VCT_BACKTRACE"));
        let message = format!("internal error in `{stage}` on function `{function}`: an injected fault");
        ran.ends(70, &[&message, "libVCT's maintainers", "`vct --version`"]);
        let stderr = ran.stderr();
        assert!(stderr.matches("error[").count() == 1 && !stderr.contains("panicked"), "{stderr}");
        assert!(!stderr.to_lowercase().contains("backtrace"), "{stderr}");
        assert_eq!((ran.stdout().as_str(), sandbox.read("output").as_str()), ("", "older"));
    }

    #[test]
    fn every_stage_names_itself_and_the_function() {
        let sandbox = Sandbox::new();
        sandbox.write("m.vct", MODULE);
        let of_hir = ["parse", "check", "dead-checks", "unroll", "fold-calls", "prune-branches"];
        for stage in of_hir.into_iter().chain(["lower", "simplify", "dse", "function-effects", "emit"]) {
            for mode in ["-S", "-llvm"] {
                assert_reported(&sandbox, &format!("-Wall -Wno-declined-request {mode} m.vct"), stage, "victim");
            }
        }
    }

    #[test]
    fn a_fault_on_any_thread_is_reported() {
        // Each function is large enough to be printed in a batch of its own, and waits for the one that it calls.
        let function = |number: usize| {
            let stores = "  store volatile i32 1, ptr %p\n".repeat(4200);
            let call = number.checked_sub(1).map(|callee| format!("  call void @f{callee}(ptr %p)\n"));
            format!("define void @f{number}(ptr %p) {{\n{stores}{}  ret void\n}}\n", call.unwrap_or_default())
        };
        let sandbox = Sandbox::new();
        sandbox.write("m.ll", &(0..4).map(function).collect::<String>());
        for stage in ["parse", "simplify", "emit"] {
            for function in ["f0", "f1", "f2", "f3"] {
                assert_reported(&sandbox, "-j4 -S m.ll", stage, function);
            }
        }
    }
}
