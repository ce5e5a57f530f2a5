//! Builds uses of built-ins, typing their literal arguments from the table.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::Body;
use crate::diag::{Code, Diagnostic};
use crate::formats::text::number::carrier_of;
use crate::formats::text::syntax::{Symbol, Syntax, SyntaxId};
use crate::hir::tables::{TypeId, TypeKind};
use crate::hir::{Builtin, Class, FloatType, Node, Ordering, Parameter, Type, Yields};
use crate::support::table::Span;

impl Body<'_, '_> {
    pub(super) fn builtin(&mut self, row: SyntaxId, builtin: Builtin, arguments: Span, hint: Option<Type>) -> Node {
        let (tree, rows, typing) = (self.tree, self.tree.list(arguments), builtin.typing());
        if let Some((format, bits)) = self.float_in_bits(builtin, rows) {
            let ty = self.module.float_type(format);
            return self.at(row).from_bits(ty, bits);
        }
        let parameter =
            |index: usize| typing.parameters.get(index).copied().or(typing.rest).unwrap_or(Parameter::AnyValue);
        let mentions_t =
            |&index: &usize| matches!(parameter(index), Parameter::T | Parameter::TypeT | Parameter::PointerToT);
        let firmest = (0..rows.len()).filter(mentions_t).min_by_key(|&index| Reverse(tree[rows[index]].firmness));
        let mut nodes = SmallVec::<[Node; 4]>::from_elem(Node::INVALID, rows.len());
        let mut generic = self.generic_hint(builtin, hint);
        if let Some(index) = firmest {
            nodes[index] = self.argument(rows[index], parameter(index), generic);
            let ty = self.builder.type_of(nodes[index]);
            generic = Some(match (parameter(index), self.outer.kind(ty)) {
                (Parameter::PointerToT, Some(TypeKind::Pointer { to, .. })) => self.module.type_handle(to),
                _ => ty,
            });
        }
        for index in (0..rows.len()).filter(|&index| Some(index) != firmest) {
            nodes[index] = match builtin {
                Builtin::CoroutineStart if index >= 2 => {
                    let hint = self.parameter_type(nodes[1], index - 2);
                    self.argument(rows[index], Parameter::T, hint)
                }
                _ => self.argument(rows[index], parameter(index), generic),
            };
        }
        self.at(row).builtin(builtin, &nodes)
    }

    fn parameter_type(&mut self, function: Node, index: usize) -> Option<Type> {
        let TypeKind::Function { members, .. } = self.outer.kind(self.builder.type_of(function))? else { return None };
        Some(self.module.type_handle(self.module.tables().types.members(members).get(index + 1)?.ty))
    }

    /// What the destination suggests for `T`.
    fn generic_hint(&self, builtin: Builtin, hint: Option<Type>) -> Option<Type> {
        let (typing, types) = (builtin.typing(), &self.module.tables().types);
        let suggested = match (typing.yields, self.kind(hint)) {
            (Yields::T, _) => hint,
            (Yields::TAndBool, Some(TypeKind::Tuple(members))) => {
                types.members(members).first().map(|first| self.module.type_handle(first.ty))
            }
            _ => None,
        };
        let is_no_float = |ty: Type| ty.is_valid() && !types.lane_kind(ty.id()).is_float();
        if typing.class == Class::Float && suggested.is_none_or(is_no_float) {
            return Some(self.module.float_type(FloatType::F64));
        }
        suggested
    }

    fn argument(&mut self, row: SyntaxId, parameter: Parameter, generic: Option<Type>) -> Node {
        let module = self.module;
        self.annotated(row, |this, row| match (parameter, this.kind(generic)) {
            (Parameter::TypeT, _) => {
                let ty = this.outer.complete_type(row);
                this.at(row).type_argument(ty)
            }
            (Parameter::Field, _) => match generic.and_then(|holder| this.field_index(holder, row)) {
                Some(index) => this.at(row).integer(module.type_handle(TypeId::I32), index.into()),
                None => Node::INVALID,
            },
            (Parameter::Ordering, _) => this.ordering(row),
            (Parameter::Lane, Some(TypeKind::Vector { element, .. })) => {
                this.expression(row, Some(module.type_handle(element)))
            }
            (Parameter::T | Parameter::Lane, _) => this.expression(row, generic),
            _ => this.expression(row, parameter.fixed_type().map(|ty| module.type_handle(ty))),
        })
    }

    fn ordering(&mut self, row: SyntaxId) -> Node {
        let Syntax::Word(name) = self.tree[row].syntax else { unreachable!("an ordering") };
        let name = self.tree.spelling(name);
        if let Some(ordering) = Ordering::from_spelling(name) {
            return self.at(row).ordering(ordering);
        }
        let known: Vec<_> = Ordering::ALL.iter().map(|ordering| ordering.spelling()).collect();
        let error = Diagnostic::error(Code::UnknownName, format!("`{name}` is not a memory ordering"));
        self.fail(row, error.with_remedy(format!("the orderings are `{}`", known.join("`, `"))))
    }

    /// `@bitcast(f32, 0x7FC00000u32)` is itself a literal, since infinities and NaNs have no other spelling.
    fn float_in_bits(&self, builtin: Builtin, rows: &[SyntaxId]) -> Option<(FloatType, u128)> {
        let (Builtin::Bitcast, &[ty, value]) = (builtin, rows) else { return None };
        let (Syntax::Primitive(ty), Syntax::Number { number, is_negative: false }) =
            (self.tree[ty].syntax, self.tree[value].syntax)
        else {
            return None;
        };
        let (TypeKind::Float(format), number) = (self.module.tables().types.kind(ty), &self.tree[number]) else {
            return None;
        };
        let bits = number.integer_bits(false, false, format.bits())?;
        (number.radix == 16 && number.suffix == Some(carrier_of(format))).then_some((format, bits))
    }

    #[cold]
    pub(super) fn unknown_builtin(&mut self, row: SyntaxId, name: Symbol) -> Node {
        let name = self.tree.spelling(name);
        let error = Diagnostic::error(Code::UnknownName, format!("there is no built-in `@{name}`"));
        self.outer.report_unknown(self.tree[row].offset, error, name, Builtin::ALL.iter().map(|one| one.name()));
        Node::INVALID
    }
}
