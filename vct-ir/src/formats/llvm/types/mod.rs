//! LLVM's types, their layout, and the HIR types that stand for them.

mod read;
mod storage;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use storage::Storage;

use super::cursor::{Cursor, Fault, Parsed};
use crate::hir::{FloatType, Module, Type};
use crate::support::limits::{MAX_NESTING, MAX_OBJECT_BYTES, MAX_VALUE_PARTS};

crate::id! {
    pub(super) struct AggregateId;
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Void,
    Integer(u8),
    Float(FloatType),
    /// Held as an `i16`, whatever sign is asked for.
    Half,
    Pointer,
    Aggregate(AggregateId),
}

/// An LLVM type. Structs with the same fields are the same type, whatever their names.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Ty {
    pub kind: Kind,
    /// Zero unless it is a vector of `kind`.
    pub lanes: u8,
}

/// How HIR reads an integer, which in LLVM has no sign.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Sign {
    Signed,
    Unsigned,
}

impl Ty {
    pub const VOID: Ty = Ty::scalar(Kind::Void);
    pub const POINTER: Ty = Ty::scalar(Kind::Pointer);
    pub const HALF: Ty = Ty::scalar(Kind::Half);
    pub const BOOL: Ty = Ty::integer(1);
    pub const I32: Ty = Ty::integer(32);
    pub const I64: Ty = Ty::integer(64);

    pub const fn scalar(kind: Kind) -> Ty {
        Ty { kind, lanes: 0 }
    }

    pub const fn integer(bits: u8) -> Ty {
        Ty::scalar(Kind::Integer(bits))
    }

    pub fn lane(self) -> Ty {
        Ty::scalar(self.kind)
    }

    /// As many lanes, of the scalar `lane`.
    pub fn of(self, lane: Ty) -> Ty {
        Ty { kind: lane.kind, lanes: self.lanes }
    }

    pub fn is_vector(self) -> bool {
        self.lanes != 0
    }

    pub fn is_aggregate(self) -> bool {
        matches!(self.kind, Kind::Aggregate(_))
    }

    /// Whether it is `i1` or a vector of them.
    pub fn is_boolean(self) -> bool {
        self.kind == Kind::Integer(1)
    }

    /// A pointer counts as the widest that any target has. [`Types::size`] and [`Types::address`] know its own.
    pub fn lane_bits(self) -> u32 {
        match self.kind {
            Kind::Integer(bits) => bits.into(),
            Kind::Float(format) => format.bits(),
            Kind::Half => 16,
            Kind::Pointer => 64,
            Kind::Void | Kind::Aggregate(_) => 0,
        }
    }

    pub fn bits(self) -> u32 {
        self.lane_bits() * u32::from(self.lanes.max(1))
    }

    /// Whether it is a vector whose lanes LLVM packs more tightly than an array's elements.
    pub fn is_bit_packed(self) -> bool {
        self.is_vector() && (self.lane_bits() < 8 || !self.lane_bits().is_power_of_two())
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Shape {
    Array { element: Ty, length: u64 },
    Struct { fields: Arc<[Ty]>, packing: Packing },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Packing {
    Natural,
    Packed,
    /// The fields are the limbs of an integer of more than 128 bits.
    WideInteger,
}

#[derive(Clone)]
struct Aggregate {
    shape: Shape,
    size: u64,
    align: u64,
    offsets: Arc<[u64]>,
    depth: u32,
    /// How many scalars and aggregates it is made of.
    parts: u64,
    value: Type,
    storage: Option<Storage>,
}

#[derive(Clone)]
enum Named<'a> {
    Unread(Cursor<'a>),
    /// A fault only counts if the type is used.
    Read(Parsed<Ty>),
}

/// Each thread adds to a copy of its own.
#[derive(Clone)]
pub(super) struct Types<'a> {
    pub module: &'a Module,
    /// The integer that is as wide as a pointer.
    pub address: Ty,
    widest_integer_align: u64,
    aggregates: Vec<Aggregate>,
    ids: FxHashMap<Shape, AggregateId>,
    named: FxHashMap<&'a [u8], Named<'a>>,
}

impl<'a> Types<'a> {
    pub fn new(module: &'a Module, widest_integer_align: u64, definitions: &[(&'a [u8], Cursor<'a>)]) -> Self {
        let named = definitions.iter().map(|&(name, text)| (name, Named::Unread(text))).collect();
        let address = Ty::integer(module.tables().target.pointer_width().bits() as u8);
        let mut types =
            Types { module, address, widest_integer_align, aggregates: Vec::new(), ids: FxHashMap::default(), named };
        for &(name, text) in definitions {
            drop(types.resolve(name, text, 0));
        }
        types
    }

    #[inline]
    pub fn is_wide_integer(&self, ty: Ty) -> bool {
        matches!(self.aggregate(ty), Some(Aggregate { shape: Shape::Struct { packing: Packing::WideInteger, .. }, .. }))
    }

    pub fn struct_of(&mut self, fields: &[Ty], user: Cursor<'a>) -> Parsed<Ty> {
        self.intern(Shape::Struct { fields: fields.into(), packing: Packing::Natural }, user)
    }

    fn intern(&mut self, shape: Shape, user: Cursor<'a>) -> Parsed<Ty> {
        if let Some(&id) = self.ids.get(&shape) {
            return Ok(Ty::scalar(Kind::Aggregate(id)));
        }
        let mut aggregate = self.lay_out(shape.clone());
        if aggregate.size > MAX_OBJECT_BYTES
            || matches!(shape, Shape::Array { length, .. } if length > MAX_OBJECT_BYTES)
        {
            return Err(too_large(user));
        }
        if aggregate.depth >= MAX_NESTING {
            return Err(user.too_deep());
        }
        if aggregate.parts <= MAX_VALUE_PARTS {
            let hir = |&ty: &Ty| self.hir(ty, Sign::Signed);
            aggregate.value = match &shape {
                Shape::Array { element, length } => self.module.array_type(hir(element), *length),
                Shape::Struct { fields, .. } => self.module.tuple_type(&fields.iter().map(hir).collect::<Vec<_>>()),
            };
        }
        let id = AggregateId::from_word(self.aggregates.len() as u32);
        self.aggregates.push(aggregate);
        self.ids.insert(shape, id);
        Ok(Ty::scalar(Kind::Aggregate(id)))
    }

    fn lay_out(&self, shape: Shape) -> Aggregate {
        let (members, copies, packing) = match &shape {
            Shape::Array { element, length } => (std::slice::from_ref(element), *length, Packing::Natural),
            Shape::Struct { fields, packing } => (&**fields, 1, *packing),
        };
        let (mut size, mut align, mut depth, mut parts) = (0_u64, 1, 1, 0_u64);
        let mut offsets = Vec::with_capacity(members.len());
        for &member in members {
            let member_align = if packing == Packing::Packed { 1 } else { self.align(member) };
            size = size.next_multiple_of(member_align);
            offsets.push(size);
            size += self.size(member);
            align = align.max(member_align);
            let inner = self.aggregate(member);
            depth = depth.max(inner.map_or(1, |inner| inner.depth));
            parts = parts.saturating_add(inner.map_or(1, |inner| inner.parts));
        }
        if packing == Packing::WideInteger {
            align = self.widest_integer_align;
        }
        Aggregate {
            size: size.next_multiple_of(align).saturating_mul(copies),
            parts: parts.saturating_mul(copies.max(1)).saturating_add(1),
            shape,
            align,
            offsets: offsets.into(),
            depth: depth + 1,
            value: Type::INVALID,
            storage: None,
        }
    }

    #[inline]
    fn aggregate(&self, ty: Ty) -> Option<&Aggregate> {
        if let Kind::Aggregate(id) = ty.kind { Some(&self.aggregates[id.word() as usize]) } else { None }
    }

    pub fn is_array(&self, ty: Ty) -> bool {
        matches!(self.aggregate(ty), Some(Aggregate { shape: Shape::Array { .. }, .. }))
    }

    /// The distance between two elements of an array of this type.
    #[inline]
    pub fn size(&self, ty: Ty) -> u64 {
        let bits = match ty.kind {
            Kind::Aggregate(id) => return self.aggregates[id.word() as usize].size,
            Kind::Pointer => ty.of(self.address).bits(),
            Kind::Void | Kind::Integer(_) | Kind::Float(_) | Kind::Half => ty.bits(),
        };
        bits.div_ceil(8).next_power_of_two().into()
    }

    #[inline]
    pub fn align(&self, ty: Ty) -> u64 {
        match (self.aggregate(ty), ty) {
            (Some(aggregate), _) => aggregate.align,
            (_, Ty { kind: Kind::Integer(_), lanes: 0 }) => self.size(ty).min(self.widest_integer_align),
            _ => self.size(ty),
        }
    }

    /// How many fields, elements or lanes it has.
    pub fn count(&self, ty: Ty) -> u64 {
        match self.aggregate(ty).map(|aggregate| &aggregate.shape) {
            Some(Shape::Array { length, .. }) => *length,
            Some(Shape::Struct { fields, .. }) => fields.len() as u64,
            None => ty.lanes.into(),
        }
    }

    /// The element type of an array or a vector.
    #[inline]
    pub fn element(&self, ty: Ty) -> Option<Ty> {
        match self.aggregate(ty) {
            Some(Aggregate { shape: Shape::Array { element, .. }, .. }) => Some(*element),
            _ => ty.is_vector().then(|| ty.lane()),
        }
    }

    /// The type and offset of a field, an element or a lane.
    #[inline]
    pub fn member(&self, ty: Ty, index: u64) -> Option<(Ty, u64)> {
        if let Some(Aggregate { shape: Shape::Struct { fields, .. }, offsets, .. }) = self.aggregate(ty) {
            return Some((*fields.get(index as usize)?, offsets[index as usize]));
        }
        let element = self.element(ty).filter(|_| index < self.count(ty))?;
        Some((element, self.size(element) * index))
    }

    /// The type and offset of every member, in order.
    pub fn members(&self, ty: Ty) -> Vec<(Ty, u64)> {
        (0..).map_while(|index| self.member(ty, index)).collect()
    }

    /// The HIR type of a value. `i1` is `bool`, and the integers in an aggregate are signed.
    #[inline(always)]
    pub fn hir(&self, ty: Ty, sign: Sign) -> Type {
        match ty {
            Ty::POINTER => self.module.ptr_type(),
            Ty { kind: Kind::Integer(bits @ 2..=128), lanes: 0 } if sign == Sign::Signed => {
                self.module.signed_type(bits.into())
            }
            _ => self.any_hir(ty, sign),
        }
    }

    fn any_hir(&self, ty: Ty, sign: Sign) -> Type {
        let lane = match ty.kind {
            Kind::Pointer => self.module.ptr_type(),
            Kind::Integer(1) => self.module.bool_type(),
            Kind::Integer(_) => return self.hir_number(ty, sign),
            Kind::Float(format) => self.module.float_type(format),
            Kind::Half => self.module.signed_type(16),
            Kind::Void => self.module.unit_type(),
            Kind::Aggregate(id) => self.aggregates[id.word() as usize].value,
        };
        if ty.is_vector() { self.module.vector_type(lane, ty.lanes.into()) } else { lane }
    }

    /// Like [`Types::hir`], but `i1` is an integer.
    #[inline]
    pub fn hir_number(&self, ty: Ty, sign: Sign) -> Type {
        let lane = match (ty.kind, sign) {
            (Kind::Integer(bits), Sign::Signed) => self.module.signed_type(bits.into()),
            (Kind::Integer(bits), Sign::Unsigned) => self.module.unsigned_type(bits.into()),
            _ => return self.hir(ty, sign),
        };
        if ty.is_vector() { self.module.vector_type(lane, ty.lanes.into()) } else { lane }
    }

    pub fn bytes(&self, length: u64) -> Type {
        self.module.array_type(self.module.unsigned_type(8), length)
    }
}

#[cold]
pub(super) fn too_large(user: Cursor<'_>) -> Fault {
    user.past_limit(format!("this is past the object size limit of {MAX_OBJECT_BYTES} bytes"))
}
