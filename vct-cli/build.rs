//! Exports the panic state that `src/resident.rs` defines, and what gdb looks for in a JIT, so that stripping keeps them.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    for symbol in ["vct_panic_state_v2", "__jit_debug_descriptor", "__jit_debug_register_code"] {
        println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol={symbol}");
    }
}
