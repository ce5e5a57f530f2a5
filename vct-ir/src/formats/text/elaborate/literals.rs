//! Gives literals their types: from a suffix, else from the hint, else by default.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::Body;
use crate::diag::{Code, Diagnostic};
use crate::formats::text::syntax::{NumberId, Syntax, SyntaxId};
use crate::hir::tables::{TypeId, TypeKind};
use crate::hir::{FloatType, Node, Type};
use crate::support::table::Span;

/// The type that a literal would have taken has an error, so nothing can be said about the literal.
fn is_lost(hint: Option<Type>) -> bool {
    hint.is_some_and(|ty| !ty.is_valid())
}

impl Body<'_, '_> {
    pub(super) fn number(&mut self, row: SyntaxId, number: NumberId, is_negative: bool, hint: Option<Type>) -> Node {
        let number = &self.tree[number];
        let suits = |kind: TypeKind| kind.is_float() || kind.is_number() && !number.is_float;
        let ty = match (number.suffix, hint) {
            (Some(suffix), _) => self.module.type_handle(suffix),
            _ if is_lost(hint) => return Node::INVALID,
            (None, Some(ty)) if self.kind(hint).is_some_and(suits) => ty,
            _ if number.is_float => self.module.float_type(FloatType::F64),
            _ => self.module.type_handle(TypeId::I32),
        };
        let types = &self.module.tables().types;
        let bits = match types.kind(types.holder_of_literals(ty.id())) {
            TypeKind::Integer { signed, bits } => number.integer_bits(is_negative, signed, bits),
            TypeKind::Float(format) => number.float_bits(is_negative, format),
            _ => unreachable!("a number type"),
        };
        if let Some(bits) = bits {
            return self.at(row).from_bits(ty, bits);
        }
        let sign = if is_negative { "-" } else { "" };
        let message = format!("{sign}{} does not fit in `{}`", number.spelling, self.outer.describe(ty));
        let error = Diagnostic::error(Code::LiteralOutOfRange, message);
        let is_default = number.suffix.is_none() && hint != Some(ty);
        self.fail(
            row,
            if is_default { error.with_remedy("end it with a wider type, as in `1i64` or `1f128`") } else { error },
        )
    }

    pub(super) fn null(&mut self, row: SyntaxId, hint: Option<Type>) -> Node {
        let ty = hint.filter(|_| self.kind(hint).is_none_or(TypeKind::is_pointer)).unwrap_or(self.module.ptr_type());
        self.at(row).null(ty)
    }

    pub(super) fn array(&mut self, row: SyntaxId, elements: Span, hint: Option<Type>) -> Node {
        let (tree, module, rows) = (self.tree, self.module, self.tree.list(elements));
        let mut built = None;
        let (ty, element) = match (hint, self.kind(hint)) {
            (Some(ty), Some(TypeKind::Array { element, .. } | TypeKind::Vector { element, .. })) => {
                (ty, module.type_handle(element))
            }
            _ if is_lost(hint) => (Type::INVALID, Type::INVALID),
            _ => {
                let Some(&firmest) = rows.iter().min_by_key(|&&element| Reverse(tree[element].firmness)) else {
                    let error = Diagnostic::error(Code::InvalidType, "nothing gives this empty array a type");
                    return self.fail(row, error.with_remedy("write it as in `[] as [0]i32`"));
                };
                let node = built.insert((firmest, self.expression(firmest, None))).1;
                let element = self.builder.type_of(node);
                (module.array_type_at(self.outer.position(tree[row].offset), element, rows.len() as u64), element)
            }
        };
        let build = |&one: &SyntaxId| match built {
            Some((firmest, node)) if firmest == one => node,
            _ => self.expression(one, Some(element)),
        };
        let nodes: SmallVec<[Node; 8]> = rows.iter().map(build).collect();
        self.at(row).array(ty, &nodes)
    }

    pub(super) fn tuple(&mut self, row: SyntaxId, elements: Span, hint: Option<Type>) -> Node {
        let (module, types) = (self.module, &self.module.tables().types);
        let wanted = match self.kind(hint) {
            Some(TypeKind::Tuple(members)) => types.members(members),
            _ => &[],
        };
        let mut nodes = SmallVec::<[Node; 4]>::new();
        for (index, &element) in self.tree.list(elements).iter().enumerate() {
            let wanted = wanted.get(index).map(|member| module.type_handle(member.ty));
            let node = self.expression(element, if is_lost(hint) { hint } else { wanted });
            // A tuple has the types of its elements, so their implicit conversions are spelled out.
            let found = self.builder.type_of(node);
            let converts =
                |to: &Type| found.is_valid() && found != *to && types.converts_implicitly(found.id(), to.id());
            nodes.push(wanted.filter(converts).map_or(node, |wanted| self.at(element).cast(node, wanted)));
        }
        self.at(row).tuple(&nodes)
    }

    pub(super) fn record(&mut self, path: SyntaxId, fields: Span) -> Node {
        let (tree, module) = (self.tree, self.module);
        let mut ty = self.outer.complete_type(path);
        if !matches!(self.outer.kind(ty), None | Some(TypeKind::Record { .. })) {
            return self.at(path).record(ty, &[]);
        }
        let (holder, mut values) = (ty, SmallVec::<[(u32, Node); 8]>::new());
        for &row in tree.list(fields) {
            let Syntax::FieldValue { field, value } = tree[row].syntax else { unreachable!("a field's value") };
            match self.field_index(holder, field) {
                Some(index) => {
                    let wanted = module.type_handle(module.tables().types.fields(holder.id())[index as usize].ty);
                    values.push((index, self.expression(value, Some(wanted))));
                }
                None => {
                    ty = Type::INVALID;
                    self.expression(value, Some(ty));
                }
            }
        }
        self.at(path).record(ty, &values)
    }
}
