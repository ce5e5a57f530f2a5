//! Rebuilds traits, types and declarations.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, bail};
use vct::enumerations::ArgumentKind;
use vct::*;
use vct_codegen::hir::ItemKind;
use vct_codegen::hir::tables::{ItemId, Member, MembersId, Snapshot, TraitSetId, TypeId, TypeKind};
use vct_codegen::traits::{Argument, TraitKind};
use vct_ir::support::table::Id;

use crate::Coverage;

pub struct Rebuilder<'a> {
    pub source: &'a Snapshot<'a>,
    pub module: Option<&'a vct_module>,
    pub is_located: bool,
    pub coverage: &'a mut Coverage,
    /// In the order of the source's.
    pub items: Vec<vct_item>,
    defined_records: HashSet<ItemId>,
    type_parameters: HashMap<TypeId, vct_type>,
}

/// `VCT_NONE`.
pub fn none<Handle: IsHandle>() -> Handle {
    // SAFETY: a handle is made of integers.
    unsafe { std::mem::zeroed() }
}

pub trait IsHandle {}
impl IsHandle for vct_item {}
impl IsHandle for vct_traits {}
impl IsHandle for vct_node {}
impl IsHandle for vct_label {}

pub fn rebuild(
    source: &Snapshot,
    module: Option<&vct_module>,
    is_located: bool,
    coverage: &mut Coverage,
) -> Result<()> {
    let mut this = Rebuilder {
        source,
        module,
        is_located,
        coverage,
        items: Vec::new(),
        defined_records: HashSet::new(),
        type_parameters: HashMap::new(),
    };
    for item in source.items() {
        let declared = this.declare(item)?;
        this.items.push(declared);
        while let Some(record) = source.items().take(this.items.len()).find(|&item| this.can_define(item)) {
            this.define_record(record);
        }
    }
    for item in source.items().filter(|&item| !source.head(item).is_linked()) {
        // A function builds its own statics, which may hold the addresses of its labels.
        if source.head(item).parent.some().is_none_or(|parent| source.head(parent).kind != ItemKind::Function) {
            this.define(item, &[]);
        }
    }
    Ok(())
}

fn argument(argument: &Argument) -> vct_argument<'_> {
    let (kind, integer, text) = match argument {
        Argument::Integer(value) => (ArgumentKind::Integer, *value, ""),
        Argument::Text(text) => (ArgumentKind::Text, 0, &**text),
        Argument::Name(name) => (ArgumentKind::Name, 0, &**name),
        other => unreachable!("the C API has no {other:?}"),
    };
    let low = integer as i64;
    vct_argument {
        kind: kind.into(),
        integer: low,
        integer_high: ((integer - i128::from(low)) >> 64) as i64,
        text: vct_string::new(text),
    }
}

impl<'a> Rebuilder<'a> {
    pub fn traits(&mut self, set: TraitSetId) -> vct_traits {
        let traits = self.source.tables.traits.decode(&self.source.tables.names, set);
        self.coverage.traits.extend(traits.iter().map(|one| one.kind()));
        let arguments: Vec<Vec<_>> = traits.iter().map(|one| one.arguments().iter().map(argument).collect()).collect();
        let rows: Vec<_> = (traits.iter().zip(&arguments))
            .map(|(one, arguments)| vct_trait {
                kind: one.kind().into(),
                is_must: one.is_must(),
                arguments: arguments.as_ptr(),
                argument_count: arguments.len(),
            })
            .collect();
        // SAFETY: each array has the length that is given with it.
        unsafe { vct_traits_create(self.module, rows.as_ptr(), rows.len()) }
    }

    fn members(&mut self, members: &[Member]) -> Vec<vct_member<'a>> {
        let names = &self.source.tables.names;
        let convert = |member: &Member| vct_member {
            name: vct_string::new(&names[member.name]),
            r#type: self.ty(member.ty),
            traits: self.traits(member.traits),
        };
        members.iter().map(convert).collect()
    }

    /// `members` are the result and then the parameters.
    fn with_signature<T>(&mut self, ty: TypeId, members: MembersId, call: impl FnOnce(&vct_signature) -> T) -> T {
        let types = &self.source.tables.types;
        let TypeKind::Function { is_variadic, no_panic, hir_abi, .. } = types.kind(ty) else {
            unreachable!("a function")
        };
        let members = self.members(types.members(members));
        call(&vct_signature {
            parameters: members[1..].as_ptr(),
            parameter_count: members.len() - 1,
            result: members[0].r#type,
            result_traits: members[0].traits,
            traits: [(no_panic, TraitKind::NoPanic), (hir_abi, TraitKind::HirAbi)]
                .into_iter()
                .filter(|&(is_stated, _)| is_stated)
                .map(|(_, kind)| vct_traits_single(self.module, kind.into()))
                .reduce(|first, second| vct_traits_join(self.module, first, second))
                .unwrap_or_else(none),
            is_variadic,
        })
    }

    pub fn ty(&mut self, ty: TypeId) -> vct_type {
        let (module, types) = (self.module, &self.source.tables.types);
        match types.kind(ty) {
            TypeKind::Bool => vct_type_bool(module),
            TypeKind::Integer { signed: true, bits } => vct_type_signed(module, bits),
            TypeKind::Integer { signed: false, bits } => vct_type_unsigned(module, bits),
            TypeKind::Float(format) => vct_type_float(module, format.into()),
            TypeKind::Parameter { name, class, .. } => *self.type_parameters.entry(ty).or_insert_with(|| {
                vct_type_parameter(module, vct_string::new(&self.source.tables.names[name]), class.into())
            }),
            TypeKind::Str => vct_type_str(module),
            TypeKind::Ptr => vct_type_ptr(module),
            TypeKind::Pointer { to, is_const: false } => vct_type_pointer(module, self.ty(to)),
            TypeKind::Pointer { to, is_const: true } => vct_type_const_pointer(module, self.ty(to)),
            TypeKind::Array { element, length } => vct_type_array(module, self.ty(element), length.into()),
            TypeKind::Vector { element, lanes } => vct_type_vector(module, self.ty(element), lanes),
            TypeKind::Tuple(_) if ty == TypeId::UNIT => vct_type_unit(module),
            TypeKind::Tuple(members) => {
                let elements: Vec<_> = types.members(members).iter().map(|member| self.ty(member.ty)).collect();
                // SAFETY: the array has this length.
                unsafe { vct_type_tuple(module, elements.as_ptr(), elements.len()) }
            }
            TypeKind::Function { members, .. } => {
                // SAFETY: the signature's array has the length that it gives.
                self.with_signature(ty, members, |signature| unsafe { vct_type_function(module, Some(signature)) })
            }
            TypeKind::Record { item, .. } | TypeKind::Enum { item, .. } => {
                vct_type_of_item(module, self.items[item.index()])
            }
        }
    }

    /// Whether all that `ty` names is declared, and all that it holds by value is defined.
    fn can_make(&self, ty: TypeId, is_by_value: bool) -> bool {
        let types = &self.source.tables.types;
        let all = |members, is_by_value| types.members(members).iter().all(|it| self.can_make(it.ty, is_by_value));
        match types.kind(ty) {
            TypeKind::Record { item, .. } if is_by_value => {
                let origin = self.source.head(item).generic.some().unwrap_or(item);
                item.index() < self.items.len()
                    && (self.source.head(origin).is_linked() || self.defined_records.contains(&origin))
            }
            TypeKind::Record { item, .. } | TypeKind::Enum { item, .. } => item.index() < self.items.len(),
            TypeKind::Pointer { to, .. } => self.can_make(to, false),
            TypeKind::Array { element, .. } => self.can_make(element, true),
            TypeKind::Tuple(members) => all(members, true),
            TypeKind::Function { members, .. } => all(members, false),
            _ => true,
        }
    }

    fn can_define(&self, item: ItemId) -> bool {
        let (head, types) = (self.source.head(item), &self.source.tables.types);
        matches!(head.kind, ItemKind::Struct | ItemKind::Union)
            && !head.is_linked()
            && !self.defined_records.contains(&item)
            && (types.try_layout(head.ty).is_some() || !types.fields(head.ty).is_empty())
            && types.fields(head.ty).iter().all(|field| self.can_make(field.ty, true))
    }

    fn define_record(&mut self, record: ItemId) {
        let fields = self.members(self.source.tables.types.fields(self.source.head(record).ty));
        // SAFETY: the array has this length.
        unsafe { vct_define_record(self.module, self.items[record.index()], fields.as_ptr(), fields.len()) };
        self.defined_records.insert(record);
    }

    fn own_type_arguments(&mut self, item: ItemId) -> Vec<vct_type> {
        self.source.tables.own_type_arguments(item).iter().map(|argument| self.ty(argument.ty)).collect()
    }

    /// An instance, a library or one of its items. What only a library uses is not found, and is not needed.
    fn find(&mut self, item: ItemId) -> vct_item {
        let (head, module) = (self.source.head(item), self.module);
        let name = vct_string::new(&self.source.tables.names[head.name]);
        if head.kind == ItemKind::Library {
            return vct_module_import(module, name);
        }
        let parent = head.parent.some().map_or(none(), |parent| self.items[parent.index()]);
        let found = vct_module_find(module, parent, name);
        if head.generic == ItemId::NONE || self.source.tables.own_type_arguments(item).is_empty() {
            return found;
        }
        let arguments = self.own_type_arguments(item);
        // SAFETY: the array has this length.
        unsafe { vct_module_instantiate(module, found, arguments.as_ptr(), arguments.len()) }
    }

    fn declare(&mut self, item: ItemId) -> Result<vct_item> {
        let (source, module) = (self.source, self.module);
        if source.head(item).is_linked() || source.head(item).kind == ItemKind::Library {
            return Ok(self.find(item));
        }
        let own = self.own_type_arguments(item);
        let (is_generic, parameters, count) = (!own.is_empty(), own.as_ptr(), own.len());
        let (head, mut traits) = (source.head(item), self.traits(source.head(item).traits));
        if let Some(at) = source.locate_item(item).filter(|_| self.is_located) {
            let loc = vct_traits_loc(module, vct_string::new(at.file()), at.line(), at.column());
            traits = vct_traits_join(module, loc, traits);
        }
        let parent = head.parent.some().map_or(none(), |parent| self.items[parent.index()]);
        let flags = if head.is_pub { VCT_PUBLIC } else { 0 } | if head.is_extern { VCT_EXTERN } else { 0 };
        let declaration =
            vct_declaration { name: vct_string::new(&source.tables.names[head.name]), parent, traits, flags };
        let declaration = Some(&declaration);
        Ok(match (head.kind, source.tables.types.kind(head.ty)) {
            (ItemKind::Function, _) if is_generic => self.with_signature(head.ty, head.signature, |signature| {
                // SAFETY: each array has the length that is given with it.
                unsafe { vct_declare_generic_function(module, declaration, parameters, count, Some(signature)) }
            }),
            // SAFETY: the array has this length.
            (ItemKind::Struct, _) if is_generic => unsafe {
                vct_declare_generic_struct(module, declaration, parameters, count)
            },
            // SAFETY: the array has this length.
            (ItemKind::Union, _) if is_generic => unsafe {
                vct_declare_generic_union(module, declaration, parameters, count)
            },
            (ItemKind::Function, _) => self.with_signature(head.ty, head.signature, |signature| {
                // SAFETY: the signature's array has the length that it gives.
                unsafe { vct_declare_function(module, declaration, Some(signature)) }
            }),
            (ItemKind::Global, _) => vct_declare_global(module, declaration, self.ty(head.ty)),
            (ItemKind::Constant, _) => vct_declare_constant(module, declaration, self.ty(head.ty)),
            (ItemKind::Option, _) => vct_declare_option(module, declaration, self.ty(head.ty)),
            (ItemKind::Struct, _) => vct_declare_struct(module, declaration),
            (ItemKind::Union, _) => vct_declare_union(module, declaration),
            (ItemKind::Enum, TypeKind::Enum { base, .. }) => vct_declare_enum(module, declaration, self.ty(base)),
            (ItemKind::EnumMember, _) => vct_declare_enum_member(module, parent, declaration),
            (kind, _) => bail!("the C API cannot declare {kind:?}"),
        })
    }
}
