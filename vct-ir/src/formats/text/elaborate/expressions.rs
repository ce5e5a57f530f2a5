//! Builds expressions.
//!
//! A `hint` is the type that the destination wants. Only literals heed it; the builder finds any mismatch. Of two
//! operands that share a type, the firmer is built first and gives the other its hint, so nothing is visited twice.

use smallvec::SmallVec;

use super::Body;
use crate::diag::{Code, Diagnostic};
use crate::formats::text::syntax::{Binding, ItemIndex, Slot, Symbol, Syntax, SyntaxId};
use crate::hir::tables::TypeKind;
use crate::hir::{BinaryOp, ItemKind, Label, Node, Type, UnaryOp};
use crate::support::table::{Id, Span, descend};
use crate::traits::{Trait, TraitKind};

impl Body<'_, '_> {
    #[inline]
    pub(super) fn expression(&mut self, row: SyntaxId, hint: Option<Type>) -> Node {
        match self.tree[row].syntax {
            Syntax::Name(name, Binding::Local(slot)) => self.local(row, name, slot),
            Syntax::Number { number, is_negative } => self.number(row, number, is_negative, hint),
            _ => descend(|| self.compound_expression(row, hint)),
        }
    }

    fn compound_expression(&mut self, row: SyntaxId, hint: Option<Type>) -> Node {
        let tree = self.tree;
        match tree[row].syntax {
            Syntax::Annotated { .. } => self.annotated(row, |this, subject| this.expression(subject, hint)),
            Syntax::Name(..) | Syntax::Path(_) => self.item(row),
            Syntax::Text(text) => self.at(row).string(&tree.texts[text.index()]),
            Syntax::Boolean(value) => self.at(row).boolean(value),
            Syntax::Null => self.null(row, hint),
            Syntax::LabelAddress(label) => self.label_address(row, label),
            Syntax::Unary(op, operand) => {
                let keeps_type = !matches!(op, UnaryOp::Dereference | UnaryOp::AddressOf);
                let operand = self.expression(operand, hint.filter(|_| keeps_type));
                self.at(row).unary(op, operand)
            }
            Syntax::Comptime(operand) => {
                let (operand, fold) = (self.expression(operand, hint), Trait::new(TraitKind::Fold).must());
                let traits = self.module.traits(&[fold]);
                self.at(row).annotate(operand, traits)
            }
            Syntax::Binary(op, left, right) => {
                let [left, right] = match op {
                    BinaryOp::ShiftLeft | BinaryOp::ShiftRight => {
                        [self.expression(left, hint), self.expression(right, None)]
                    }
                    _ => self.alike([left, right], hint.filter(|_| !op.is_comparison())),
                };
                self.at(row).binary(op, left, right)
            }
            Syntax::Conditional { condition, then, otherwise } => {
                let (condition, [then, otherwise]) =
                    (self.expression(condition, None), self.alike([then, otherwise], hint));
                self.at(row).conditional(condition, then, otherwise)
            }
            Syntax::Cast { operand, ty } => self.cast(row, operand, ty),
            Syntax::Field { base, field } => self.field(base, field),
            Syntax::Index { base, index } => {
                let (base, index) = (self.expression(base, None), self.expression(index, None));
                self.at(row).index(base, index)
            }
            Syntax::Call { callee, arguments } => self.call(row, callee, arguments),
            Syntax::Array(elements) => self.array(row, elements, hint),
            Syntax::Tuple(elements) => self.tuple(row, elements, hint),
            Syntax::Record { ty, fields } => self.record(ty, fields),
            Syntax::Builtin(builtin, arguments) => self.builtin(row, builtin, arguments, hint),
            Syntax::UnknownBuiltin(name) => self.unknown_builtin(row, name),
            Syntax::BlockValue { .. } if self.owner == ItemIndex::NONE => self.fail(row, super::constants::too_rich()),
            Syntax::BlockValue { label: name, ty, body } => {
                let (label, ty) = (self.label(name), self.outer.complete_type(ty));
                self.outer.labels.insert((self.owner, name), (label, Some(ty)));
                let body = self.statement(body);
                self.at(row).block_value(label, ty, body)
            }
            _ => unreachable!("an expression"),
        }
    }

    /// Two operands that have the same type.
    #[inline]
    fn alike(&mut self, rows: [SyntaxId; 2], hint: Option<Type>) -> [Node; 2] {
        let firmer = usize::from(self.tree[rows[1]].firmness > self.tree[rows[0]].firmness);
        let mut nodes = [self.expression(rows[firmer], hint); 2];
        let ty = self.builder.type_of(nodes[0]);
        nodes[1 - firmer] = self.expression(rows[1 - firmer], Some(ty));
        nodes
    }

    #[inline]
    fn local(&mut self, row: SyntaxId, name: Symbol, slot: Slot) -> Node {
        match self.outer.locals[slot.index()] {
            (owner, local) if owner == self.owner && owner != ItemIndex::NONE => self.at(row).local(local),
            _ => {
                let name = self.tree.spelling(name);
                let message = format!("`{name}` is a run-time variable, but this is evaluated at compile time");
                self.fail(row, Diagnostic::error(Code::NotConstant, message).with_remedy("use a `const` instead"))
            }
        }
    }

    fn item(&mut self, row: SyntaxId) -> Node {
        let Some(item) = self.outer.resolve(row, false) else { return Node::INVALID };
        // An instance may hold, by value, a record that this text has yet to lay out.
        if !self.outer.completed(self.module.item_type(item), self.tree[row].offset).is_valid() {
            return Node::INVALID;
        }
        self.at(row).item(item)
    }

    pub(super) fn label(&mut self, name: Symbol) -> Label {
        let make = || (self.builder.new_label(self.tree.spelling(name)), None);
        self.outer.labels.entry((self.owner, name)).or_insert_with(make).0
    }

    fn label_address(&mut self, row: SyntaxId, name: Symbol) -> Node {
        let label = match self.owner.some() {
            None => return self.fail(row, super::constants::too_rich()),
            Some(owner) if self.tree[owner].kind == ItemKind::Function => Some(self.label(name)),
            Some(owner) => self.outer.labels.get(&(self.tree[owner].parent, name)).map(|&(label, _)| label),
        };
        let Some(label) = label else {
            let message = format!("no statement has the label `'{}`", self.tree.spelling(name));
            return self.fail(row, Diagnostic::error(Code::InvalidJump, message));
        };
        self.at(row).label_address(label)
    }

    fn cast(&mut self, row: SyntaxId, operand: SyntaxId, ty: SyntaxId) -> Node {
        let ty = self.outer.ty(ty);
        // `null` and `[..]` have no suffixes, so `as` is how they are given a type.
        match (self.tree[operand].syntax, self.outer.kind(ty)) {
            (Syntax::Null, Some(kind)) if kind.is_pointer() => self.null(operand, Some(ty)),
            (Syntax::Array(elements), None | Some(TypeKind::Array { .. } | TypeKind::Vector { .. })) => {
                let ty = self.outer.completed(ty, self.tree[row].offset);
                self.array(operand, elements, Some(ty))
            }
            _ => {
                let operand = self.expression(operand, None);
                self.at(row).cast(operand, ty)
            }
        }
    }

    fn field(&mut self, base: SyntaxId, field: SyntaxId) -> Node {
        let base = self.expression(base, None);
        let mut holder = self.builder.type_of(base);
        if let Some(TypeKind::Pointer { to, .. }) = self.outer.kind(holder) {
            holder = self.outer.completed(self.module.type_handle(to), self.tree[field].offset);
        }
        self.field_index(holder, field).map_or(Node::INVALID, |index| self.at(field).field(base, index))
    }

    /// The index of the field that a word or a number names.
    pub(super) fn field_index(&mut self, holder: Type, field: SyntaxId) -> Option<u32> {
        let (tree, tables, kind) = (self.tree, self.module.tables(), self.outer.kind(holder)?);
        let fields = tables.types.fields(holder.id());
        let (name, index) = match tree[field].syntax {
            Syntax::Word(name) => {
                // Only the records that are written here have been indexed.
                let search = || {
                    fields
                        .iter()
                        .position(|field| tables.names[field.name] == *tree.spelling(name))
                        .map(|index| index as u32)
                };
                (tree.spelling(name), self.outer.fields.get(&(holder.id(), name)).copied().or_else(search))
            }
            Syntax::Number { number, .. } => {
                let index = tree[number].magnitude().and_then(|index| index.try_into().ok());
                (tree[number].spelling, index.filter(|_| matches!(kind, TypeKind::Tuple(_))))
            }
            _ => unreachable!("a field"),
        };
        let index = index.filter(|&index| (index as usize) < fields.len());
        if index.is_none() && !self.outer.damaged_records.contains(&holder.id()) {
            let message = format!("`{}` has no field `{name}`", self.outer.describe(holder));
            let names = fields.iter().map(|field| &tables.names[field.name]);
            self.outer.report_unknown(tree[field].offset, Diagnostic::error(Code::UnknownField, message), name, names);
        }
        index
    }

    fn call(&mut self, row: SyntaxId, callee: SyntaxId, arguments: Span) -> Node {
        let (module, callee) = (self.module, self.expression(callee, None));
        let ty = self.builder.type_of(callee);
        let (parameters, further) = match self.outer.kind(ty) {
            Some(TypeKind::Function { members, .. }) => (&module.tables().types.members(members)[1..], None),
            _ => (&[][..], Some(Type::INVALID)),
        };
        let hint = |index: usize| parameters.get(index).map(|parameter| module.type_handle(parameter.ty)).or(further);
        let rows = self.tree.list(arguments).iter().enumerate();
        let arguments: SmallVec<[Node; 8]> = rows.map(|(index, &one)| self.expression(one, hint(index))).collect();
        self.at(row).call(callee, &arguments)
    }
}
