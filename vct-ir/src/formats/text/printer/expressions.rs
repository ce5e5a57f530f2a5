//! Prints expressions.
//!
//! A `hint` is the type that a literal in this place is sure to be offered when the text is read, or `NONE`. A literal
//! of any other type says its own, unless that is the default.

use super::BodyPrinter;
use super::names::{write_name, write_quoted};
use crate::formats::text::number::{carrier_of, spell_float};
use crate::formats::text::token::Precedence;
use crate::hir::tables::{NodeId, TraitSetId, TypeId, TypeKind, View};
use crate::hir::{BinaryOp, Builtin, FloatType, Parameter, SpellTypes, UnaryOp};
use crate::support::table::{Id, descend};
use crate::traits::TraitKind;
use crate::vir::sign_extend;

const NO_HINT: TypeId = TypeId::NONE;

/// A longer array is broken into lines of this many scalars, or of one aggregate.
const ELEMENTS_PER_LINE: usize = 16;

impl BodyPrinter<'_, '_> {
    pub(super) fn whole(&mut self, node: NodeId, hint: TypeId) {
        self.expression(node, Precedence::Conditional, hint);
    }

    fn kind(&self, node: NodeId) -> TypeKind {
        self.outer.tables.types.kind(self.body.types[node])
    }

    /// Puts parentheses around anything looser than `loosest`.
    fn expression(&mut self, node: NodeId, loosest: Precedence, hint: TypeId) {
        let set = self.body.traits_of(node);
        if set == TraitSetId::EMPTY {
            return descend(|| self.bare(node, loosest, hint));
        }
        let traits = &self.outer.tables.traits;
        let is_comptime = traits.find(set, TraitKind::Fold).is_some_and(|fold| fold.is_must());
        let set = if is_comptime { traits.filter(set, |kind| kind != TraitKind::Fold) } else { set };
        let would_go_to_statement = set != TraitSetId::EMPTY && self.starts_statement();
        self.parenthesised(loosest > Precedence::Prefix || would_go_to_statement, |this| {
            this.outer.traits_before(set);
            this.text(if is_comptime { "comptime " } else { "" });
            descend(|| this.bare(node, Precedence::Prefix, hint));
        });
    }

    fn starts_statement(&self) -> bool {
        self.outer.out.len() == self.statement_start
    }

    #[inline]
    fn parenthesised(&mut self, is_needed: bool, print: impl FnOnce(&mut Self)) {
        self.text(if is_needed { "(" } else { "" });
        print(self);
        self.text(if is_needed { ")" } else { "" });
    }

    fn bare(&mut self, node: NodeId, loosest: Precedence, hint: TypeId) {
        let (view, kind, is_hinted) = (self.body.view(node), self.kind(node), hint == self.body.types[node]);
        let is_cast = match view {
            View::Literal(bits) => {
                matches!(kind, TypeKind::Enum { .. })
                    || matches!(kind, TypeKind::Parameter { .. }) && !is_hinted
                    || kind.is_pointer() && (bits != 0 || !is_hinted)
            }
            View::Elements(_) => !is_hinted && !matches!(kind, TypeKind::Tuple(_)),
            _ => matches!(view, View::Cast(_)),
        };
        let needs_parentheses = match view {
            _ if is_cast => loosest > Precedence::Cast,
            View::Unary(..) | View::LabelAddress(_) => loosest > Precedence::Prefix,
            View::Binary(op, ..) => loosest > Precedence::of(op).0,
            View::Conditional { .. } => loosest > Precedence::Conditional,
            View::BlockValue { .. } => loosest == Precedence::Postfix || self.starts_statement(),
            View::Record(_) => self.is_in_case,
            _ => false,
        };
        self.parenthesised(needs_parentheses, |this| {
            this.operation(node, if is_hinted { hint } else { NO_HINT });
            if is_cast {
                this.text(" as ");
                this.outer.ty(this.body.types[node]);
            }
        });
    }

    /// `hint` is the node's type or `NONE`.
    fn operation(&mut self, node: NodeId, hint: TypeId) {
        let (body, ty) = (self.body, self.body.types[node]);
        match body.view(node) {
            View::Literal(bits) => self.literal(self.outer.tables.types.holder_of_literals(ty), bits, hint != NO_HINT),
            View::Text(bytes) => write_quoted(&mut self.outer.out, bytes, '"'),
            View::Local(local) => self.local(local),
            View::Item(item) if self.outer.short_name(item, self.function).is_some() => {
                write_name(&mut self.outer.out, &self.outer.item_names[item.index()]);
            }
            View::Item(item) => self.outer.path(item),
            View::LabelAddress(label) => {
                self.text("&'");
                let names = if self.function_labels.is_empty() { &self.label_names } else { self.function_labels };
                write_name(&mut self.outer.out, &names[label.index()]);
            }
            View::Unary(op, operand) => {
                self.text(op.spelling());
                let hint = if matches!(op, UnaryOp::Dereference | UnaryOp::AddressOf) { NO_HINT } else { hint };
                // A `-` would become part of a number after it.
                let would_join = op == UnaryOp::Negate && self.is_literal(operand);
                self.parenthesised(would_join, |this| this.expression(operand, Precedence::Prefix, hint));
            }
            View::Binary(op, left, right) => {
                let hints = match op {
                    BinaryOp::ShiftLeft | BinaryOp::ShiftRight => [hint, NO_HINT],
                    _ => self.alike(left, right, if op.is_comparison() { NO_HINT } else { hint }),
                };
                self.expression(left, Precedence::of(op).0, hints[0]);
                self.outer.out.extend([" ", op.spelling(), " "]);
                self.expression(right, Precedence::of(op).1, hints[1]);
            }
            View::Conditional { condition, then, otherwise } => {
                let hints = self.alike(then, otherwise, hint);
                self.expression(condition, Precedence::Or, NO_HINT);
                self.text(" ? ");
                self.whole(then, hints[0]);
                self.text(" : ");
                self.whole(otherwise, hints[1]);
            }
            View::Cast(operand) => self.expression(operand, Precedence::Cast, NO_HINT),
            View::Builtin(builtin, arguments) => self.builtin(builtin, arguments),
            View::BlockValue { label, body } => {
                self.label_types.insert(label, ty);
                self.label(label);
                self.text(": ");
                self.outer.ty(ty);
                self.block(" ", body);
            }
            View::Elements(elements) => self.elements(ty, elements, hint),
            View::Record(fields) => {
                self.outer.ty(ty);
                for (index, field) in fields.iter().enumerate() {
                    self.text(if index == 0 { " { " } else { ", " });
                    self.outer.field(ty, field.field as usize);
                    self.text(": ");
                    self.whole(field.value, self.outer.tables.types.fields(ty)[field.field as usize].ty);
                }
                self.text(if fields.is_empty() { " {}" } else { " }" });
            }
            view => self.postfix(view),
        }
    }

    fn postfix(&mut self, view: View<'_>) {
        let (View::Field { base, .. } | View::Index { base, .. } | View::Call { callee: base, .. }) = view else {
            unreachable!("an expression")
        };
        self.expression(base, Precedence::Postfix, NO_HINT);
        match (view, self.kind(base)) {
            (View::Field { field, .. }, kind) => {
                self.text(".");
                let holder = if let TypeKind::Pointer { to, .. } = kind { to } else { self.body.types[base] };
                self.outer.field(holder, field as usize);
            }
            (View::Index { index, .. }, _) => {
                self.text("[");
                self.whole(index, NO_HINT);
                self.text("]");
            }
            (View::Call { arguments, .. }, TypeKind::Function { members, .. }) => {
                let parameters = &self.outer.tables.types.members(members)[1..];
                self.list(arguments, |index| parameters.get(index).map_or(NO_HINT, |parameter| parameter.ty));
                self.text(")");
            }
            _ => unreachable!("only a function is called"),
        }
    }

    /// An opening parenthesis and some expressions.
    fn list(&mut self, nodes: &[NodeId], hint: impl Fn(usize) -> TypeId) {
        self.text("(");
        for (index, &node) in nodes.iter().enumerate() {
            self.outer.comma(index);
            self.whole(node, hint(index));
        }
    }

    fn is_literal(&self, node: NodeId) -> bool {
        matches!(self.body.view(node), View::Literal(_))
    }

    /// The hints of two operands that share a type: one says what that is, and the other may lean on it.
    fn alike(&self, left: NodeId, right: NodeId, hint: TypeId) -> [TypeId; 2] {
        let types = &self.body.types;
        let leans_right = self.is_literal(left) && !self.is_literal(right) && self.kind(left).is_number();
        if leans_right { [types[right], hint] } else { [hint, types[left]] }
    }

    fn literal(&mut self, ty: TypeId, bits: u128, is_hinted: bool) {
        match self.outer.tables.types.kind(ty) {
            TypeKind::Bool => return self.text(if bits == 0 { "false" } else { "true" }),
            TypeKind::Enum { base, .. } => return self.literal(base, bits, false),
            TypeKind::Integer { signed: true, bits: width } => {
                self.outer.format(format_args!("{}", sign_extend(bits, width)))
            }
            TypeKind::Integer { .. } => self.outer.format(format_args!("{bits}")),
            TypeKind::Float(format) => match spell_float(format, bits) {
                Some(spelling) => self.text(&spelling),
                None => {
                    self.outer.format(format_args!("@bitcast({}, {bits:#X}", format.spelling()));
                    self.outer.ty(carrier_of(format));
                    return self.text(")");
                }
            },
            _ if bits == 0 => return self.text("null"),
            _ => return self.literal(TypeId::U64, bits, false),
        }
        if !is_hinted && ty != TypeId::I32 && ty != TypeId::float(FloatType::F64) {
            self.outer.ty(ty);
        }
    }

    fn elements(&mut self, ty: TypeId, elements: &[NodeId], hint: TypeId) {
        let (body, types) = (self.body, &self.outer.tables.types);
        let (TypeKind::Array { element, .. } | TypeKind::Vector { element, .. }) = types.kind(ty) else {
            self.list(elements, |index| if hint == ty { body.types[elements[index]] } else { NO_HINT });
            return self.text(if elements.len() == 1 { ",)" } else { ")" });
        };
        let per_line = if types.kind(element).is_aggregate() { 1 } else { ELEMENTS_PER_LINE };
        let is_broken = elements.len() > per_line.max(3);
        self.text("[");
        self.outer.indent += usize::from(is_broken);
        for (index, &node) in elements.iter().enumerate() {
            if is_broken && index % per_line == 0 {
                self.text(if index == 0 { "" } else { "," });
                self.outer.line();
            } else {
                self.outer.comma(index);
            }
            self.whole(node, element);
        }
        if is_broken {
            self.text(",");
            self.outer.indent -= 1;
            self.outer.line();
        }
        self.text("]");
    }

    fn builtin(&mut self, builtin: Builtin, arguments: &[NodeId]) {
        let (body, types, typing) = (self.body, &self.outer.tables.types, builtin.typing());
        self.outer.out.extend(["@", builtin.name(), "("]);
        let parameters = typing.parameters.iter().chain(typing.rest.iter().cycle());
        // The first argument that mentions `T` says what it is.
        let mut generic = None;
        for (index, (&parameter, &argument)) in parameters.zip(arguments).enumerate() {
            self.outer.comma(index);
            if matches!(parameter, Parameter::TypeT | Parameter::Field | Parameter::Ordering) {
                self.outer.traits_before(body.traits_of(argument));
            }
            match (parameter, body.view(argument), generic.map(|ty| (ty, types.kind(ty)))) {
                (_, View::TypeArgument, _) => self.outer.ty(body.types[argument]),
                (_, View::Ordering(ordering), _) => self.text(ordering.spelling()),
                (Parameter::Field, View::Literal(field), Some((holder, _))) => self.outer.field(holder, field as usize),
                (Parameter::T, _, Some((ty, _)))
                | (Parameter::Lane, _, Some((_, TypeKind::Vector { element: ty, .. }))) => {
                    self.whole(argument, ty);
                }
                _ => self.whole(argument, parameter.fixed_type().unwrap_or(NO_HINT)),
            }
            generic = generic.or(match (parameter, self.kind(argument)) {
                (Parameter::PointerToT, TypeKind::Pointer { to, .. }) => Some(to),
                (Parameter::T | Parameter::TypeT, _) => Some(body.types[argument]),
                _ => None,
            });
        }
        self.text(")");
    }
}
