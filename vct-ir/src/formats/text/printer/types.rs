//! Prints types, paths and traits.

use super::Printer;
use super::names::{Namespace, write_name, write_quoted};
use crate::hir::tables::{ItemId, Member, TraitSetId, TypeId, TypeKind};
use crate::support::table::{Id, descend};
use crate::traits::{Argument, Shape, Trait};

impl Printer<'_> {
    pub(super) fn ty(&mut self, ty: TypeId) {
        let types = &self.tables.types;
        match types.kind(ty) {
            TypeKind::Integer { signed, bits } => self.format(format_args!("{}{bits}", if signed { 'i' } else { 'u' })),
            TypeKind::Float(format) => self.text(format.spelling()),
            TypeKind::Bool => self.text("bool"),
            TypeKind::Str => self.text("str"),
            TypeKind::Ptr => self.text("ptr"),
            TypeKind::Record { item, .. } | TypeKind::Enum { item, .. } => self.path(item),
            TypeKind::Parameter { name, .. } => {
                write_name(
                    &mut self.out,
                    self.type_parameter_names.get(&ty).map_or(&self.tables.names[name], |chosen| chosen),
                );
            }
            TypeKind::Pointer { to, is_const } => {
                self.text(if is_const { "*const " } else { "*" });
                descend(|| self.ty(to));
            }
            TypeKind::Array { element, length } => {
                self.format(format_args!("[{length}]"));
                descend(|| self.ty(element));
            }
            TypeKind::Vector { element, lanes } => {
                self.format(format_args!("vec<{lanes}, "));
                self.ty(element);
                self.text(">");
            }
            TypeKind::Tuple(members) => {
                self.text("(");
                self.unnamed_members(types.members(members));
                self.text(if types.members(members).len() == 1 { ",)" } else { ")" });
            }
            TypeKind::Function { members, no_panic, .. } => {
                self.text(if no_panic { "fn #[no_panic] (" } else { "fn(" });
                self.unnamed_members(&types.members(members)[1..]);
                self.end_signature(ty, types.members(members));
            }
        }
    }

    fn unnamed_members(&mut self, members: &[Member]) {
        for (index, member) in members.iter().enumerate() {
            self.comma(index);
            self.traits_before(member.traits);
            descend(|| self.ty(member.ty));
        }
    }

    /// What follows the last parameter.
    pub(super) fn end_signature(&mut self, ty: TypeId, members: &[Member]) {
        if matches!(self.tables.types.kind(ty), TypeKind::Function { is_variadic: true, .. }) {
            self.comma(members.len() - 1);
            self.text("...");
        }
        self.text(")");
        if members[0].ty != TypeId::UNIT || members[0].traits != TraitSetId::EMPTY {
            self.text(" -> ");
            self.unnamed_members(&members[..1]);
        }
    }

    pub(super) fn path(&mut self, item: ItemId) {
        if let Some(parent) = self.module.head(item).parent.some() {
            descend(|| self.path(parent));
            self.text("::");
        }
        write_name(&mut self.out, &self.item_names[self.module.head(item).generic.some().unwrap_or(item).index()]);
        if let arguments @ [_, ..] = self.tables.own_type_arguments(item) {
            self.text("::<");
            self.unnamed_members(arguments);
            self.text(">");
        }
    }

    pub(super) fn type_parameters(&mut self, item: ItemId) {
        let parameters = self.tables.own_type_arguments(item);
        for (index, parameter) in parameters.iter().enumerate() {
            let TypeKind::Parameter { class, .. } = self.tables.types.kind(parameter.ty) else {
                unreachable!("a parameter")
            };
            self.text(if index == 0 { "<" } else { ", " });
            self.ty(parameter.ty);
            self.format(format_args!(": {}", class.spelling()));
        }
        self.text(if parameters.is_empty() { "" } else { ">" });
    }

    /// The name of a field of a record or a tuple.
    pub(super) fn field(&mut self, holder: TypeId, index: usize) {
        let tables = self.tables;
        if matches!(tables.types.kind(holder), TypeKind::Tuple(_)) {
            return self.format(format_args!("{index}"));
        }
        let names = self.field_names.entry(holder).or_insert_with(|| {
            let wanted: Vec<_> = tables.types.fields(holder).iter().map(|field| &tables.names[field.name]).collect();
            Namespace::default().claim_all(&wanted, "field", None)
        });
        write_name(&mut self.out, &names[index]);
    }

    /// Any traits, and a space after them.
    #[inline]
    pub(super) fn traits_before(&mut self, set: TraitSetId) {
        if set != TraitSetId::EMPTY {
            self.traits(set);
            self.text(" ");
        }
    }

    pub(super) fn traits(&mut self, set: TraitSetId) {
        self.text("#[");
        for (index, one) in self.tables.traits.decode(&self.tables.names, set).iter().enumerate() {
            self.comma(index);
            self.text(if one.is_must() { "must(" } else { "" });
            self.one_trait(one);
            self.text(if one.is_must() { ")" } else { "" });
        }
        self.text("]");
    }

    fn one_trait(&mut self, one: &Trait) {
        self.text(one.kind().name());
        for (index, argument) in one.arguments().iter().enumerate() {
            self.text(if index == 0 { "(" } else { ", " });
            match argument {
                Argument::Integer(value) => self.format(format_args!("{value}")),
                Argument::Text(text) => write_quoted(&mut self.out, text.as_bytes(), '"'),
                Argument::Name(name) if matches!(one.kind().shape(), Shape::Choice(_)) => self.text(name),
                Argument::Name(name) => write_name(&mut self.out, name),
            }
        }
        self.text(if one.arguments().is_empty() { "" } else { ")" });
    }
}
