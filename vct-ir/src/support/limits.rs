//! The limits on input. Each is far above real use, and input past one is refused with a message that names it.

/// The most source text, in bytes, that one module may be read from.
pub const MAX_INPUT_BYTES: usize = 1 << 30;

/// The deepest nesting of expressions, blocks and types. A chain such as `a + b + c` or `else if` is not nesting.
pub const MAX_NESTING: u32 = 2048;

/// The size, in bytes, of the largest type, variable or global.
pub const MAX_OBJECT_BYTES: u64 = (1 << 31) - 1;

/// The largest alignment, in bytes.
pub const MAX_ALIGNMENT: u64 = 1 << 28;

/// The most lanes that a vector may have.
pub const MAX_LANES: u32 = 128;

/// The most parts in an aggregate that is moved part by part, counting itself. Those of C have three to five.
pub const MAX_VALUE_PARTS: u64 = 256;

/// The most characters in one number of the text format.
pub const MAX_NUMBER_CHARACTERS: usize = 2048;

/// The longest chain of generic instances that each need the next.
pub const MAX_INSTANTIATION_DEPTH: u32 = 1024;

/// The most generic instances in one module.
pub const MAX_INSTANCES: usize = 250_000;

/// What the memory that a front end gives to a coroutine is aligned to.
pub const COROUTINE_FRAME_ALIGN: u64 = 16;
