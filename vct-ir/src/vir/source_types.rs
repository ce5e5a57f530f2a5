//! The source's types, as a debugger and the reader of generated C are shown them.

use super::Ty;

crate::id! { pub struct TypeId; }

#[derive(Clone)]
pub struct Type {
    pub name: String,
    pub size: u64,
    pub align: u64,
    pub shape: Shape,
}

#[derive(Clone)]
pub enum Shape {
    /// An integer shows as the one that it is stored in.
    Scalar {
        ty: Ty,
        is_signed: bool,
    },
    Text,
    Pointer(Option<TypeId>),
    Array(TypeId, u32),
    /// An opaque one has no fields.
    Record {
        is_union: bool,
        fields: Vec<Field>,
    },
    Enum {
        base: TypeId,
        members: Vec<(String, i128)>,
    },
}

#[derive(Clone)]
pub struct Field {
    pub name: String,
    pub ty: TypeId,
    pub offset: u64,
}
