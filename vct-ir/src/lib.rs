//! The tables of libVCT, and everything that fills them. Front ends depend on `vct-codegen`, which re-exports
//! the public parts.
