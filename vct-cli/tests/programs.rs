//! Runs the conformance suite of `fixtures/conformance` on this build of `vct`.

fn main() -> anyhow::Result<std::process::ExitCode> {
    vct_conformance::run(env!("CARGO_BIN_EXE_vct").as_ref())
}
