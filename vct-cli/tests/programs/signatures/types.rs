//! The types that a signature is made of, and their layout in C.

use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Bool,
    Integer { bits: u32, is_signed: bool },
    Float { bits: u32 },
    Pointer,
}

impl Scalar {
    pub const I32: Self = Self::signed(32);
    pub const F64: Self = Self::Float { bits: 64 };

    pub const fn signed(bits: u32) -> Self {
        Self::Integer { bits, is_signed: true }
    }

    /// Its size, which is also its alignment.
    pub fn size(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::Integer { bits, .. } | Self::Float { bits } => bits.div_ceil(8).next_power_of_two(),
            Self::Pointer => 8,
        }
    }

    /// What it becomes as a variadic argument.
    pub fn promoted(self) -> Self {
        match self {
            Self::Float { bits: 32 } => Self::F64,
            Self::Float { .. } => self,
            _ if self.size() < 4 => Self::I32,
            _ => self,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Struct,
    Packed,
    Aligned(u32),
    Union,
    Tuple,
    Array,
    /// HIR's, which C passes as a record of its lanes.
    Vector,
    /// GNU C's, which HIR does not have.
    MachineVector,
    /// An array of no elements, whose one member is the element. It is only ever a field.
    EmptyArray,
}

#[derive(Debug)]
pub struct Aggregate {
    pub name: String,
    pub kind: Kind,
    /// An array or a vector repeats its element here.
    pub members: Vec<Type>,
}

#[derive(Clone, Debug)]
pub enum Type {
    Scalar(Scalar),
    Aggregate(Rc<Aggregate>),
}

impl Type {
    pub fn size(&self) -> u32 {
        match self {
            Self::Scalar(scalar) => scalar.size(),
            Self::Aggregate(aggregate) if aggregate.kind == Kind::EmptyArray => 0,
            Self::Aggregate(aggregate) => {
                let end = aggregate.placed().map(|(offset, member)| offset + member.size()).max();
                end.unwrap_or(0).next_multiple_of(self.align())
            }
        }
    }

    pub fn align(&self) -> u32 {
        let Self::Aggregate(aggregate) = self else { return self.size() };
        let natural = aggregate.members.iter().map(Self::align).max().unwrap_or(1);
        match aggregate.kind {
            Kind::Packed => 1,
            Kind::Aligned(align) => natural.max(align),
            Kind::MachineVector => natural * aggregate.members.len() as u32,
            _ => natural,
        }
    }

    pub fn is(&self, kind: Kind) -> bool {
        matches!(self, Self::Aggregate(aggregate) if aggregate.kind == kind)
    }

    /// Whether `test` holds for this type, placed at `offset`, or for any part of it.
    pub fn has_part(&self, offset: u32, test: &impl Fn(u32, &Self) -> bool) -> bool {
        test(offset, self)
            || matches!(self, Self::Aggregate(aggregate)
                if aggregate.placed().any(|(inner, member)| member.has_part(offset + inner, test)))
    }
}

impl Aggregate {
    /// Each member with its offset.
    pub fn placed(&self) -> impl Iterator<Item = (u32, &Type)> {
        self.members.iter().scan(0u32, |end, member| {
            let offset = match self.kind {
                Kind::Union => 0,
                Kind::Packed => *end,
                _ => end.next_multiple_of(member.align()),
            };
            *end = offset + member.size();
            Some((offset, member))
        })
    }
}
