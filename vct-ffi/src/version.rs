//! The versions of the library and its formats.

use vct_codegen::hir::FORMAT_VERSION;
use vct_codegen::traits::VOCABULARY_VERSION;

use crate::vct_string;

/// The version of the library that is loaded, such as `0.1.0`. The string is static.
#[unsafe(no_mangle)]
pub extern "C" fn vct_version() -> vct_string<'static> {
    vct_string::new(env!("CARGO_PKG_VERSION"))
}

/// The version of the text format: the number in `vct 1;`. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_format_version() -> u32 {
    FORMAT_VERSION
}

/// The major version of the trait vocabulary, which a change of meaning raises. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_vocabulary_major_version() -> u32 {
    VOCABULARY_VERSION.0.into()
}

/// The minor version of the trait vocabulary, which a new trait raises. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_vocabulary_minor_version() -> u32 {
    VOCABULARY_VERSION.1.into()
}

/// The version of the `.vctlib` and `.vctunit` files that this library writes. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_container_version() -> u32 {
    vct_codegen::container::VERSION
}
