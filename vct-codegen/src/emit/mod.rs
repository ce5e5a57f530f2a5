//! What the two back ends share: a buffer for text, names for symbols, and output in order from several threads.

mod buffer;
mod names;
mod stream;

pub(crate) use buffer::put;
pub use buffer::{Buffer, Hex, Print, Short};
pub use names::Names;
pub use stream::in_order;
