//! Declares and defines items.

use rustc_hash::FxHashSet;

use super::{Body, Elaborator, Step};
use crate::diag::{Code, Diagnostic};
use crate::formats::text::syntax::{ItemIndex, Slot, Syntax};
use crate::hir::tables::{ItemId, TraitSetId, TypeKind};
use crate::hir::{Declaration, Item, ItemKind, Member, Type};
use crate::support::table::{Id, descend};
use crate::support::timing::Stage;
use crate::traits::Places;

impl Elaborator<'_> {
    pub(super) fn all_items(&mut self) {
        let tree = self.tree;
        let all = ItemIndex::range(tree.items.len());
        let twice =
            |name| Diagnostic::error(Code::DuplicateName, format!("`{}` is declared twice", tree.spelling(name)));
        for &(name, offset) in &tree.redeclarations {
            self.report(offset, twice(name).with_remedy("rename it, or declare it in an inner block"));
        }
        for &(name, offset) in &tree.imports {
            let library = self.module.import_at(self.blame(offset), tree.spelling(name));
            if self.imports.insert(name, library).is_some() {
                self.report(
                    offset,
                    Diagnostic::error(Code::DuplicateName, format!("`{}` is imported twice", tree.spelling(name))),
                );
            }
        }
        for index in all.clone() {
            let row = &tree[index];
            let is_import = row.parent == ItemIndex::NONE && self.imports.contains_key(&row.name);
            let is_first = !is_import && *self.members.entry((row.parent, row.name)).or_insert(index) == index;
            if !is_first && !self.is_static(index) {
                self.report(row.offset, twice(row.name));
                self.items[index.index()].declaration = Step::Done;
            }
        }
        for index in all.clone() {
            self.declared(index, tree[index].offset);
            self.define_record(index);
        }
        for index in all {
            match tree[index].kind {
                ItemKind::Function => self.define_function(index),
                _ if self.is_static(index) => {}
                _ => self.define_value(index),
            }
        }
    }

    fn is_static(&self, index: ItemIndex) -> bool {
        self.tree[index].parent.some().is_some_and(|parent| self.tree[parent].kind == ItemKind::Function)
    }

    /// Works on another item, which may be in the middle of working on this one.
    fn within<T>(&mut self, index: ItemIndex, work: impl FnOnce(&mut Self) -> T) -> T {
        let handle = self.items[index.index()].handle;
        let traits = if handle.is_valid() { self.module.tables().items[handle.id()].traits } else { TraitSetId::EMPTY };
        let outer = (std::mem::replace(&mut self.item, index), std::mem::replace(&mut self.location, traits));
        let result = descend(|| work(self));
        (self.item, self.location) = outer;
        result
    }

    /// The handle of an item that is named at `offset`.
    pub(super) fn declared(&mut self, index: ItemIndex, offset: u32) -> Item {
        match self.items[index.index()].declaration {
            Step::Done => {}
            Step::Started => {
                let message = format!("the type of `{}` depends on itself", self.tree.spelling(self.tree[index].name));
                self.report(offset, Diagnostic::error(Code::ConstantCycle, message));
            }
            Step::Waiting => {
                self.items[index.index()].declaration = Step::Started;
                let handle = self.within(index, |this| this.declare(index, offset));
                if handle.is_valid() {
                    self.indices.insert(handle.id(), index);
                }
                let state = &mut self.items[index.index()];
                (state.handle, state.declaration) = (handle, Step::Done);
            }
        }
        self.items[index.index()].handle
    }

    fn declare(&mut self, index: ItemIndex, named_at: u32) -> Item {
        let (module, row) = (self.module, &self.tree[index]);
        let parent = row.parent.some().map(|parent| self.declared(parent, named_at));
        let traits = self.traits(row.traits, place_of(row.kind));
        self.enter_location(traits);
        let parameters = self.make_type_parameters(index);
        let mut declaration =
            Declaration::new(self.tree.spelling(row.name)).generic(&parameters).at(self.position(row.offset));
        declaration = parent.map_or(declaration, |parent| declaration.inside(parent));
        declaration = traits.map_or(declaration, |traits| declaration.traits(traits));
        declaration = if row.is_pub { declaration.public() } else { declaration };
        declaration = if row.is_extern { declaration.external() } else { declaration };
        match row.kind {
            ItemKind::Function => self.signature(row.ty, |signature| module.declare_function(declaration, signature)),
            ItemKind::Global => module.declare_global(declaration, self.complete_type(row.ty)),
            ItemKind::Constant => module.declare_constant(declaration, self.complete_type(row.ty)),
            ItemKind::Option => module.declare_option(declaration, self.complete_type(row.ty)),
            ItemKind::Struct => module.declare_struct(declaration),
            ItemKind::Union => module.declare_union(declaration),
            ItemKind::Enum => module.declare_enum(declaration, self.ty(row.ty)),
            ItemKind::EnumMember => module.declare_enum_member(parent.unwrap_or(Item::INVALID), declaration),
            ItemKind::Library => unreachable!("an import is no row"),
        }
    }

    fn make_type_parameters(&mut self, index: ItemIndex) -> Vec<Type> {
        let (tree, mut names) = (self.tree, FxHashSet::default());
        for &row in tree.list(tree[index].type_parameters) {
            let Syntax::TypeParameter(name, class) = tree[row].syntax else { unreachable!("a type parameter") };
            if !names.insert(name) {
                let message = format!("the type parameter `{}` is declared twice", tree.spelling(name));
                self.report(tree[row].offset, Diagnostic::error(Code::DuplicateName, message));
            }
            self.items[index.index()].type_parameters.push(self.module.type_parameter(tree.spelling(name), class));
        }
        self.items[index.index()].type_parameters.clone()
    }

    /// Lays out the records that `ty` holds by value. If that cannot be done, says why and returns an invalid type.
    pub(super) fn completed(&mut self, ty: Type, offset: u32) -> Type {
        let (module, types) = (self.module, &self.module.tables().types);
        if !ty.is_valid() || types.try_layout(ty.id()).is_some() {
            return ty;
        }
        let mut complete = |inner| descend(|| self.completed(module.type_handle(inner), offset)).is_valid();
        let is_complete = match types.kind(ty.id()) {
            TypeKind::Array { element, .. } => complete(element),
            TypeKind::Tuple(members) => types.members(members).iter().all(|member| complete(member.ty)),
            TypeKind::Record { item, .. } => self.complete_record(item, offset),
            _ => true,
        };
        if is_complete { ty } else { Type::INVALID }
    }

    /// A linked record gets its fields by itself, once the records of this text that it holds have theirs.
    fn complete_record(&mut self, record: ItemId, offset: u32) -> bool {
        const OPAQUE: (&str, &str) = ("is opaque, so its size is not known", "use a pointer to it");
        let tables = self.module.tables();
        while tables.types.try_layout(tables.items[record].ty).is_none() {
            let awaited = self.module.awaited_record(record);
            let (problem, remedy) =
                match self.indices.get(&awaited).map(|&index| (index, self.items[index.index()].definition)) {
                    None if self.module.has_errors() => return false,
                    Some((index, _)) if self.tree[index].fields.is_none() => OPAQUE,
                    Some((_, Step::Started)) => {
                        ("holds itself, or needs its own size", "a record can only hold itself through a pointer")
                    }
                    Some((index, Step::Waiting)) => {
                        self.define_record(index);
                        continue;
                    }
                    Some((_, Step::Done)) => return false,
                    None => OPAQUE,
                };
            let error =
                Diagnostic::error(Code::IncompleteType, format!("`{}` {problem}", tables.qualified_name(awaited)));
            self.report(offset, error.with_remedy(remedy));
            return false;
        }
        true
    }

    /// Whether the item's definition is still to do, in which case the caller does it.
    fn start_definition(&mut self, index: ItemIndex) -> Option<Item> {
        let state = &mut self.items[index.index()];
        (state.definition == Step::Waiting && state.handle.is_valid()).then(|| {
            state.definition = Step::Started;
            state.handle
        })
    }

    fn define_record(&mut self, index: ItemIndex) {
        let (tree, module) = (self.tree, self.module);
        let Some(written) = tree[index].fields else { return };
        let Some(record) = self.start_definition(index) else { return };
        let record_type = module.item_type(record).id();
        let (mut fields, mut names) = (Vec::new(), FxHashSet::default());
        self.within(index, |this| {
            for &field in tree.list(written) {
                let Syntax::Member { traits, name, ty } = tree[field].syntax else { unreachable!("a field") };
                let (traits, ty, spelling) =
                    (this.traits(traits, Places::FIELD), this.complete_type(ty), tree.spelling(name));
                if !names.insert(name) {
                    let message = format!("the field `{spelling}` is declared twice");
                    this.report(tree[field].offset, Diagnostic::error(Code::DuplicateName, message));
                } else if ty.is_valid() {
                    this.fields.insert((record_type, name), fields.len() as u32);
                    let member = Member::new(spelling, ty);
                    fields.push(traits.map_or(member, |traits| member.traits(traits)));
                } else {
                    this.damaged_records.insert(record_type);
                }
            }
        });
        module.define_record(record, &fields);
        if module.tables().types.try_layout(record_type).is_none() {
            module.define_record(record, &[]);
            self.damaged_records.insert(record_type);
        }
        self.items[index.index()].definition = Step::Done;
    }

    pub(super) fn define_value(&mut self, index: ItemIndex) {
        let (module, row) = (self.module, &self.tree[index]);
        let Some(value) = row.value.some() else { return };
        let Some(item) = self.start_definition(index) else { return };
        let ty = match self.kind(module.item_type(item)) {
            Some(TypeKind::Enum { base, .. }) if row.kind == ItemKind::EnumMember => module.type_handle(base),
            _ => module.item_type(item),
        };
        self.within(index, |this| {
            let mut body = Body::new(this, module.builder(item), index);
            let root = body.expression(value, Some(ty));
            body.builder.finish(root);
        });
        self.items[index.index()].definition = Step::Done;
    }

    fn define_function(&mut self, index: ItemIndex) {
        let (module, tree, row) = (self.module, self.tree, &self.tree[index]);
        let Some(block) = row.value.some() else { return };
        let Some(item) = self.start_definition(index) else { return };
        let types = &module.tables().types;
        let members = types.members(module.tables().items[item.id()].signature);
        let define = |this: &mut Self| {
            let mut body = Body::new(this, module.builder(item), index);
            body.result = Some(module.type_handle(members[0].ty));
            for number in 0..members.len() - 1 {
                let parameter = body.builder.parameter(number);
                body.bind(Slot::new(row.first_parameter.index() + number), parameter);
            }
            let root = body.statement(block);
            // Statics may name the function's labels, which go stale if the function turns out to have an error.
            for inner in (index.index() + 1..row.end.index()).map(ItemIndex::new) {
                if tree[inner].parent == index {
                    body.outer.define_value(inner);
                }
            }
            body.builder.finish(root);
        };
        crate::support::fault::on_function(self.config, Stage::Parse, tree.spelling(row.name), || {
            self.within(index, define)
        });
    }
}

fn place_of(kind: ItemKind) -> Places {
    match kind {
        ItemKind::Function => Places::FUNCTION,
        ItemKind::Global => Places::GLOBAL,
        ItemKind::Struct | ItemKind::Union => Places::RECORD,
        ItemKind::Enum => Places::ENUM,
        ItemKind::Constant | ItemKind::Option | ItemKind::EnumMember | ItemKind::Library => Places::CONSTANT,
    }
}
