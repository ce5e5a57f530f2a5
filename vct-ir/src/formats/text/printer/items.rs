//! Prints items.

use super::names::{Name, Namespace, write_name};
use super::{BodyPrinter, Printer};
use crate::hir::tables::{ItemId, LocalId, TraitSetId, TypeKind};
use crate::hir::{ItemKind, SpellTypes};
use crate::support::table::{Id, descend};
use crate::traits::{Trait, TraitKind};

impl<'a> Printer<'a> {
    /// For a static, `function_labels` names the labels of its function.
    pub(super) fn item(&mut self, item: ItemId, function_labels: &[Name<'a>]) {
        let head = self.module.head(item);
        let traits = self.item_traits(item);
        if traits != TraitSetId::EMPTY {
            self.traits(traits);
            self.line();
        }
        self.text(if head.is_pub { "pub " } else { "" });
        self.text(if head.is_extern { "extern " } else { "" });
        if head.kind != ItemKind::EnumMember {
            self.format(format_args!("{} ", head.kind.spelling()));
        }
        write_name(&mut self.out, &self.item_names[item.index()]);
        self.type_parameters(item);
        match (head.kind, self.tables.types.kind(head.ty)) {
            (ItemKind::Function, _) => return self.function(item),
            (ItemKind::Struct | ItemKind::Union, _) => return self.record(item),
            (ItemKind::Enum, TypeKind::Enum { base, .. }) => {
                self.text(": ");
                self.ty(base);
                return self.braced_members(item);
            }
            (ItemKind::EnumMember, _) => {}
            _ => {
                self.text(": ");
                self.ty(head.ty);
            }
        }
        if let Some(definition) = self.module.definition(item) {
            let wanted = match self.tables.types.kind(head.ty) {
                TypeKind::Enum { base, .. } if head.kind == ItemKind::EnumMember => base,
                _ => head.ty,
            };
            self.text(" = ");
            BodyPrinter::new(self, item, &definition.body, function_labels).whole(definition.body.root, wanted);
        }
        self.text(if head.kind == ItemKind::EnumMember { "," } else { ";" });
    }

    /// A renamed item that the linker sees keeps its symbol.
    fn item_traits(&self, item: ItemId) -> TraitSetId {
        let (head, tables) = (self.module.head(item), self.tables);
        let name = &tables.names[head.name];
        if !head.is_extern || self.item_names[item.index()] == name {
            return head.traits;
        }
        let link_name = tables.traits.encode(&tables.names, &[Trait::new(TraitKind::LinkName).text(name)]);
        tables.traits.merge(link_name, head.traits)
    }

    fn record(&mut self, item: ItemId) {
        let is_opaque = self.tables.types.try_layout(self.module.head(item).ty).is_none();
        if is_opaque && !self.members.contains_key(&item) { self.text(";") } else { self.braced_members(item) }
    }

    fn braced_members(&mut self, item: ItemId) {
        let ty = self.module.head(item).ty;
        let (fields, members) = (self.tables.types.fields(ty), self.members_of(item));
        self.text(" {");
        self.indent += 1;
        for (index, field) in fields.iter().enumerate() {
            self.line();
            self.traits_before(field.traits);
            self.field(ty, index);
            self.text(": ");
            self.ty(field.ty);
            self.text(";");
        }
        for (index, &member) in members.iter().enumerate() {
            let is_apart = match index.checked_sub(1) {
                _ if self.module.head(member).kind == ItemKind::EnumMember => false,
                Some(previous) => !self.share_paragraph(members[previous], member),
                None => !fields.is_empty(),
            };
            self.text(if is_apart { "\n" } else { "" });
            self.line();
            descend(|| self.item(member, &[]));
        }
        self.indent -= 1;
        if !fields.is_empty() || !members.is_empty() {
            self.line();
        }
        self.text("}");
    }

    fn function(&mut self, item: ItemId) {
        let Some(definition) = self.module.definition(item) else {
            let members = &self.tables.types.members(self.module.head(item).signature)[1..];
            let wanted: Vec<_> = members.iter().map(|member| &self.tables.names[member.name]).collect();
            self.signature(item, &Namespace::default().claim_all(&wanted, "v", None));
            return self.text(";");
        };
        let (members, statics) = (self.tables.types.members(self.module.head(item).signature), self.members_of(item));
        let mut printer = BodyPrinter::new(self, item, &definition.body, &[]);
        printer.result = members[0].ty;
        LocalId::range(members.len() - 1).for_each(|parameter| printer.name_local(parameter));
        printer.outer.signature(item, &printer.local_names);
        printer.text(" ");
        printer.block_with_statics(definition.body.root, &statics);
    }

    fn signature(&mut self, item: ItemId, names: &[Name<'_>]) {
        let head = self.module.head(item);
        let members = self.tables.types.members(head.signature);
        self.text("(");
        for (index, (parameter, name)) in members[1..].iter().zip(names).enumerate() {
            self.comma(index);
            self.traits_before(parameter.traits);
            write_name(&mut self.out, name);
            self.text(": ");
            self.ty(parameter.ty);
        }
        self.end_signature(head.ty, members);
    }
}
