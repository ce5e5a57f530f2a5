//! How a type is spelt, in the text format and in diagnostics alike.

use std::fmt::{Arguments, Write};

use super::tables::{ItemId, Member, NameId, Tables, TraitSetId, TypeId, TypeKind};

/// An implementation supplies the names, and decides how much of a type's inside to show.
pub(crate) trait SpellTypes<'a> {
    /// Whether the text will be read again, and so needs its traits.
    const IS_SOURCE: bool;

    fn tables(&self) -> &'a Tables;

    fn out(&mut self) -> &mut String;

    fn path(&mut self, item: ItemId);

    fn type_parameter(&mut self, ty: TypeId, name: NameId);

    /// A type that stands inside another, or among an item's arguments.
    fn inner(&mut self, ty: TypeId, traits: TraitSetId);

    fn text(&mut self, text: &str) {
        self.out().push_str(text);
    }

    fn format(&mut self, text: Arguments<'_>) {
        self.out().write_fmt(text).expect("writing to a string cannot fail");
    }

    /// Goes before each element of a list.
    fn comma(&mut self, index: usize) {
        self.text(if index == 0 { "" } else { ", " });
    }

    fn ty(&mut self, ty: TypeId) {
        let types = &self.tables().types;
        match types.kind(ty) {
            TypeKind::Integer { signed, bits } => self.format(format_args!("{}{bits}", if signed { 'i' } else { 'u' })),
            TypeKind::Float(format) => self.text(format.spelling()),
            TypeKind::Bool => self.text("bool"),
            TypeKind::Str => self.text("str"),
            TypeKind::Ptr => self.text("ptr"),
            TypeKind::Record { item, .. } | TypeKind::Enum { item, .. } => self.path(item),
            TypeKind::Parameter { name, .. } => self.type_parameter(ty, name),
            TypeKind::Pointer { to, is_const } => {
                self.text(if is_const { "*const " } else { "*" });
                self.inner(to, TraitSetId::EMPTY);
            }
            TypeKind::Array { element, length } => {
                self.format(format_args!("[{length}]"));
                self.inner(element, TraitSetId::EMPTY);
            }
            TypeKind::Vector { element, lanes } => {
                self.format(format_args!("vec<{lanes}, "));
                self.inner(element, TraitSetId::EMPTY);
                self.text(">");
            }
            TypeKind::Tuple(members) => {
                self.text("(");
                self.unnamed_members(types.members(members));
                self.text(if types.members(members).len() == 1 { ",)" } else { ")" });
            }
            TypeKind::Function { members, no_panic, hir_abi, .. } => {
                self.text(match (no_panic, hir_abi) {
                    (false, false) => "fn(",
                    (true, false) => "fn #[no_panic] (",
                    (false, true) => "fn #[hir_abi] (",
                    (true, true) => "fn #[no_panic, hir_abi] (",
                });
                self.unnamed_members(&types.members(members)[1..]);
                self.end_signature(ty, types.members(members));
            }
        }
    }

    fn unnamed_members(&mut self, members: &[Member]) {
        for (index, member) in members.iter().enumerate() {
            self.comma(index);
            self.inner(member.ty, member.traits);
        }
    }

    /// What follows the last parameter.
    fn end_signature(&mut self, ty: TypeId, members: &[Member]) {
        if matches!(self.tables().types.kind(ty), TypeKind::Function { is_variadic: true, .. }) {
            self.comma(members.len() - 1);
            self.text("...");
        }
        self.text(")");
        if members[0].ty != TypeId::UNIT || Self::IS_SOURCE && members[0].traits != TraitSetId::EMPTY {
            self.text(" -> ");
            self.unnamed_members(&members[..1]);
        }
    }

    /// What follows an item's own name.
    fn type_arguments(&mut self, item: ItemId) {
        if let arguments @ [_, ..] = self.tables().own_type_arguments(item) {
            self.text("::<");
            self.unnamed_members(arguments);
            self.text(">");
        }
    }
}
