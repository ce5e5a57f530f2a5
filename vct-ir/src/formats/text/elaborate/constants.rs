//! Evaluates array lengths, which are needed before the module is whole and so before anything can be called.
//!
//! A length is typed by the builder like any expression. What each operation gives comes from [`constant`].

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::{Body, Elaborator, Step};
use crate::diag::{Code, Diagnostic};
use crate::formats::text::options::{Override, override_of};
use crate::formats::text::syntax::{ItemIndex, Syntax, SyntaxId};
use crate::hir::tables::{self, ItemId, NodeId, TypeId, TypeKind, View};
use crate::hir::{Builtin, Item, ItemKind, Yields};
use crate::support::table::{Id, descend, inserted};
use crate::vir::constant::{self, NoValue, ScalarType};
use crate::vir::{scalar_type, sign_extend};

#[derive(Clone)]
pub(super) enum Value {
    /// Zero also stands for an aggregate of zeros.
    Bits(u128),
    /// The elements or fields that were given.
    Parts(Rc<BTreeMap<u128, Value>>),
}

/// `None` if the cause has been reported.
type Refusal = Option<Diagnostic>;

#[cold]
pub(super) fn too_rich() -> Diagnostic {
    Diagnostic::error(Code::NotConstant, "this array length cannot be worked out while the module is read")
        .with_remedy("a length may use constants, arithmetic and `@size_of`, but no calls, pointers or blocks")
}

fn depends_on_parameter() -> Diagnostic {
    Diagnostic::error(Code::NotConstant, "an array length cannot depend on a type parameter")
}

fn panics(message: &str) -> Refusal {
    Some(Diagnostic::error(Code::NotConstant, format!("this array length panics with `{message}`")))
}

impl From<NoValue> for Refusal {
    fn from(why: NoValue) -> Refusal {
        match why {
            NoValue::Unknown => Some(too_rich()),
            NoValue::Panics(panic) => panics(panic.message()),
        }
    }
}

impl Elaborator<'_> {
    pub(super) fn array_length(&mut self, row: SyntaxId) -> Option<u64> {
        if let Syntax::Number { number, is_negative: false } = self.tree[row].syntax
            && self.tree[number].suffix.is_none()
            && let Some(length) = self.tree[number].magnitude().and_then(|length| length.try_into().ok())
        {
            return Some(length);
        }
        let refusal = match self.computed_length(row) {
            Ok(length) => return Some(length),
            Err(refusal) => refusal?,
        };
        self.report(self.tree[row].offset, refusal);
        None
    }

    fn computed_length(&mut self, row: SyntaxId) -> Result<u64, Refusal> {
        let module = self.module;
        let mut body = Body::new(self, module.detached_builder(), ItemIndex::NONE);
        let root = body.expression(row, Some(module.type_handle(TypeId::U64)));
        let Body { mut builder, .. } = body;
        let ty = builder.type_of(root);
        let TypeKind::Integer { signed, bits } = self.kind(ty).ok_or(None)? else {
            let message = format!("an array length must be an integer, but this is `{}`", self.describe(ty));
            return Err(Some(Diagnostic::error(Code::TypeMismatch, message)));
        };
        let length = Evaluation { outer: self, body: builder.body() }.bits(root.id())?;
        if signed && sign_extend(length, bits) < 0 {
            let message = format!("an array length cannot be negative, but this is {}", sign_extend(length, bits));
            return Err(Some(Diagnostic::error(Code::InvalidType, message)));
        }
        Ok(length.try_into().unwrap_or(u64::MAX))
    }

    fn value_of(&mut self, mut item: ItemId) -> Result<Value, Refusal> {
        let (module, tables) = (self.module, self.module.tables());
        let head = &tables.items[item];
        if matches!(head.kind, ItemKind::Function | ItemKind::Global) {
            return Err(Some(too_rich()));
        } else if tables.types.has_dependent(head.type_arguments) {
            item = head.generic.some().unwrap_or(item);
        }
        let (row, known) = (self.row_of(item), self.values.get(&item).cloned());
        if row.is_some_and(|row| self.items[row.index()].definition == Step::Started)
            || matches!(known, Some((Step::Started, _)))
        {
            let message = format!("`{}` depends on itself", &tables.names[head.name]);
            return Err(Some(Diagnostic::error(Code::ConstantCycle, message)));
        } else if let Some((_, value)) = known {
            return value.ok_or(None);
        }
        if let Some(row) = row {
            self.define_value(row);
        }
        module.define_linked(item);
        match override_of(self.config, tables, item) {
            Some(Override::Bits(bits)) => return Ok(Value::Bits(bits)),
            Some(Override::Member(of, name)) => {
                if let Some(member) = self.enum_member(of, name) {
                    return self.value_of(member);
                }
            }
            // A value that does not suit the option is reported when the module is compiled.
            _ => {}
        }
        self.values.insert(item, (Step::Started, None));
        [item].into_iter().chain(head.generic.some()).for_each(|used| module.note_use_in_type(used));
        let definition = module.definition(item).ok_or_else(|| (!module.has_errors()).then(too_rich));
        let value = definition.and_then(|whole| Evaluation { outer: self, body: &whole.body }.value(whole.body.root));
        self.values.insert(item, (Step::Done, value.as_ref().ok().cloned()));
        value
    }

    fn enum_member(&mut self, of: ItemId, name: &str) -> Option<ItemId> {
        let (tree, row) = (self.tree, self.row_of(of));
        let is_named =
            |&member: &ItemIndex| Some(tree[member].parent) == row && tree.spelling(tree[member].name) == name;
        if let Some(member) = ItemIndex::range(tree.items.len()).find(is_named) {
            self.declared(member, tree[member].offset);
        }
        self.module.find(Some(self.module.item_handle(of)), name).map(Item::id)
    }
}

struct Evaluation<'outer, 'a> {
    outer: &'outer mut Elaborator<'a>,
    body: &'outer tables::Body,
}

impl Evaluation<'_, '_> {
    fn value(&mut self, node: NodeId) -> Result<Value, Refusal> {
        let (body, types) = (self.body, &self.outer.module.tables().types);
        let is_union = |node| matches!(types.kind(body.types[node]), TypeKind::Record { is_union: true, .. });
        descend(|| match body.view(node) {
            _ if types.is_dependent(body.types[node]) => Err(Some(depends_on_parameter())),
            View::Item(item) => self.outer.value_of(item),
            View::Conditional { condition, then, otherwise } => {
                let chosen = if self.bits(condition)? != 0 { then } else { otherwise };
                self.value(chosen)
            }
            View::Elements(elements) => self.parts((0..).zip(elements.iter().copied())),
            View::Record(fields) => self.parts(fields.iter().map(|field| (field.field.into(), field.value))),
            View::Field { base, field } if types.kind(body.types[base]).is_aggregate() && !is_union(base) => {
                self.part(base, field.into())
            }
            View::Index { base, index } => {
                let TypeKind::Array { length, .. } = types.kind(body.types[base]) else { return Err(Some(too_rich())) };
                let position = self.bits(index)?;
                let width = scalar_type(types, body.types[index]).ok_or(NoValue::Unknown)?.bits();
                let is_negative = types.is_signed(body.types[index]) && sign_extend(position, width) < 0;
                if is_negative || position >= length.into() {
                    return Err(panics("index out of bounds"));
                }
                self.part(base, position)
            }
            View::Builtin(builtin, arguments) => self.builtin(node, builtin, arguments),
            _ => self.scalar(node),
        })
    }

    fn parts(&mut self, parts: impl Iterator<Item = (u128, NodeId)>) -> Result<Value, Refusal> {
        let parts = parts.map(|(index, node)| Ok((index, self.value(node)?))).collect::<Result<Vec<_>, Refusal>>()?;
        Ok(Value::Parts(Rc::new(inserted(parts))))
    }

    fn part(&mut self, whole: NodeId, index: u128) -> Result<Value, Refusal> {
        Ok(match self.value(whole)? {
            Value::Parts(parts) => parts.get(&index).cloned().unwrap_or(Value::Bits(0)),
            zeros => zeros,
        })
    }

    fn bits(&mut self, node: NodeId) -> Result<u128, Refusal> {
        match self.value(node)? {
            Value::Bits(bits) => Ok(bits),
            Value::Parts(_) => Err(Some(too_rich())),
        }
    }

    fn scalar(&mut self, node: NodeId) -> Result<Value, Refusal> {
        let (types, body) = (&self.outer.module.tables().types, self.body);
        constant::value_of(types, body, node, |operand| self.bits(operand)).map(Value::Bits)
    }

    fn builtin(&mut self, node: NodeId, builtin: Builtin, arguments: &[NodeId]) -> Result<Value, Refusal> {
        let (types, body) = (&self.outer.module.tables().types, self.body);
        if matches!(builtin, Builtin::SizeOf | Builtin::AlignOf | Builtin::OffsetOf) {
            self.note_records_in(body.types[arguments[0]]);
        }
        match *arguments {
            _ if arguments.iter().any(|&argument| types.is_dependent(body.types[argument])) => {
                Err(Some(depends_on_parameter()))
            }
            [left, right] if builtin.typing().yields == Yields::TAndBool => {
                let ty = ScalarType::of(types, body.types[left])?;
                let (wrapped, overflows) = ty.overflowing(builtin, self.bits(left)?, self.bits(right)?)?;
                Ok(Value::Parts(Rc::new([(0, Value::Bits(wrapped)), (1, Value::Bits(overflows.into()))].into())))
            }
            _ => self.scalar(node),
        }
    }

    fn note_records_in(&self, ty: TypeId) {
        let (module, mut pending, mut seen) = (self.outer.module, vec![ty], BTreeSet::new());
        while let Some(ty) = pending.pop() {
            match module.tables().types.kind(ty) {
                _ if !seen.insert(ty) => {}
                TypeKind::Record { item, .. } | TypeKind::Enum { item, .. } => module.note_use_in_type(item),
                kind => module.tables().types.for_each_part(kind, |part| pending.push(part)),
            }
        }
    }
}
