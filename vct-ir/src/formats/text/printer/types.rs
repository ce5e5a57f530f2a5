//! Prints types, paths and traits.

use super::Printer;
use super::names::{Namespace, write_name, write_quoted};
use crate::hir::SpellTypes;
use crate::hir::tables::{ItemId, NameId, Tables, TraitSetId, TypeId, TypeKind};
use crate::support::table::{Id, descend};
use crate::traits::{Argument, Shape, Trait};

impl<'a> SpellTypes<'a> for Printer<'a> {
    const IS_SOURCE: bool = true;

    fn tables(&self) -> &'a Tables {
        self.tables
    }

    fn out(&mut self) -> &mut String {
        &mut self.out
    }

    fn path(&mut self, item: ItemId) {
        if let Some(parent) = self.module.head(item).parent.some() {
            descend(|| self.path(parent));
            self.text("::");
        }
        write_name(&mut self.out, &self.item_names[self.module.head(item).generic.some().unwrap_or(item).index()]);
        self.type_arguments(item);
    }

    fn type_parameter(&mut self, ty: TypeId, name: NameId) {
        let name = self.type_parameter_names.get(&ty).map_or(&self.tables.names[name], |chosen| chosen);
        write_name(&mut self.out, name);
    }

    fn inner(&mut self, ty: TypeId, traits: TraitSetId) {
        self.traits_before(traits);
        descend(|| self.ty(ty));
    }
}

impl Printer<'_> {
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
