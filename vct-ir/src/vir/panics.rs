//! The symbols through which the objects of one program share their panics.

/// The thread's word that tells a callee who called it, and carries a panic back.
pub const STATE: &str = "vct_panic_state_v2";
/// What release 0.1 had in its place, under other rules.
pub const FORMER_STATE: &str = "vct_panic_state_v1";
/// The thread's flag that is set while a hook runs.
pub const IS_IN_HOOK: &str = "vct_is_in_hook";
/// The payloads of the panics that are in flight, where a conservative collector looks.
pub const PAYLOADS: &str = "vct_payloads";
/// The program's `on_panic` function.
pub const ON_PANIC: &str = "vct_on_panic";
/// The program's `on_uncaught` function.
pub const ON_UNCAUGHT: &str = "vct_on_uncaught";

/// Each object that uses one of these defines it.
pub const PANIC_VARIABLES: [&str; 3] = [STATE, IS_IN_HOOK, PAYLOADS];
/// What an executable exports to its plugins.
pub const EXPORTS: [&str; 5] = [STATE, IS_IN_HOOK, PAYLOADS, ON_PANIC, ON_UNCAUGHT];
