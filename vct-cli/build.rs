//! Exports the panic state that `src/resident.rs` defines.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol=vct_panic_state_v2");
}
