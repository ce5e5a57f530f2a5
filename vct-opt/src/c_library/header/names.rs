//! What a header calls each type, and how it declares something of that type.

use rustc_hash::FxHashMap;
use vct_ir::hir::tables::{ItemId, Snapshot, Tables, TypeId, TypeKind};
use vct_ir::hir::{FloatType, ItemKind};

use crate::c_library::identifiers::{self, Scope};
use crate::c_library::interface::Interface;
use crate::c_library::thunks::crosses_by_address;

/// A type whose shape takes more letters than this is named by its kind alone.
const LONGEST_SHAPE: usize = 64;

pub(super) struct Names<'a> {
    tables: &'a Tables,
    pub scope: Scope,
    of_types: FxHashMap<TypeId, String>,
    /// The types that have a name, in the order that they were met.
    pub named: Vec<TypeId>,
    pub enum_members: FxHashMap<TypeId, Vec<(ItemId, String)>>,
}

impl<'a> Names<'a> {
    /// Functions have the first choice of names, then declared types, enum members, and types that are only shapes.
    pub fn new(module: &Snapshot<'a>, interface: &Interface, types: impl Iterator<Item = TypeId> + Clone) -> Self {
        let (tables, (scope, of_types, named, enum_members)) = (module.tables, Default::default());
        let mut names = Names { tables, scope, of_types, named, enum_members };
        interface.names().for_each(|name| _ = names.scope.claim(name));
        for ty in types.clone() {
            if let TypeKind::Record { item, .. } | TypeKind::Enum { item, .. } = tables.types.kind(ty) {
                let mut shape = String::new();
                let is_shaped =
                    tables.items[item].generic != ItemId::NONE && write_shape(tables, ty, &mut shape).is_some();
                names.add(ty, || interface.name(&if is_shaped { shape } else { identifiers::of_item(tables, item) }));
            }
        }
        for item in module.items().filter(|&item| module.head(item).kind == ItemKind::EnumMember) {
            if names.of_types.contains_key(&module.head(item).ty) {
                let name = names.scope.claim(interface.name(&identifiers::of_item(tables, item)));
                names.enum_members.entry(module.head(item).ty).or_default().push((item, name));
            }
        }
        for ty in types {
            let kind = match tables.types.kind(ty) {
                TypeKind::Tuple(_) => "tuple",
                TypeKind::Function { .. } => "fn",
                TypeKind::Vector { .. } | TypeKind::Integer { bits: 128, .. } | TypeKind::Float(FloatType::F128) => "",
                _ => continue,
            };
            names.add(ty, || {
                let mut shape = String::new();
                interface.name(write_shape(tables, ty, &mut shape).map_or(kind, |()| &shape))
            });
        }
        names
    }

    fn add(&mut self, ty: TypeId, wanted: impl FnOnce() -> String) {
        self.of_types.entry(ty).or_insert_with(|| {
            self.named.push(ty);
            self.scope.claim(wanted())
        });
    }

    pub fn of(&self, ty: TypeId) -> &str {
        &self.of_types[&ty]
    }

    /// A parameter of a thunk. C passes an array by address without being asked.
    pub fn parameter(&self, ty: TypeId, name: &str, is_input: bool) -> String {
        match self.tables.types.kind(ty) {
            TypeKind::Array { .. } => self.declare(ty, name.to_owned(), is_input),
            _ if crosses_by_address(self.tables, ty) => self.declare(ty, format!("*{name}"), is_input),
            _ => self.declare(ty, name.to_owned(), false),
        }
    }

    pub fn declare(&self, mut ty: TypeId, mut declarator: String, mut is_const: bool) -> String {
        let qualifier = |is_const| if is_const { "const " } else { "" };
        let base = loop {
            let (inner, is_inner_const) = match self.tables.types.kind(ty) {
                TypeKind::Array { element, length } => {
                    let (open, close) = if declarator.starts_with('*') { ("(", ")") } else { ("", "") };
                    (ty, declarator) = (element, format!("{open}{declarator}{close}[{length}]"));
                    continue;
                }
                TypeKind::Pointer { to, is_const } => (Some(to), is_const),
                TypeKind::Ptr => (Some(TypeId::UNIT), false),
                TypeKind::Str => (None, true),
                _ if ty == TypeId::UNIT => break "void".to_owned(),
                TypeKind::Bool => break "bool".to_owned(),
                TypeKind::Integer { signed, bits: bits @ ..=64 } => {
                    break format!("{}int{bits}_t", if signed { "" } else { "u" });
                }
                TypeKind::Float(FloatType::F32) => break "float".to_owned(),
                TypeKind::Float(FloatType::F64) => break "double".to_owned(),
                TypeKind::Float(FloatType::F80) => break "long double".to_owned(),
                _ => break self.of(ty).to_owned(),
            };
            (declarator, is_const) = (format!("*{}{declarator}", qualifier(is_const)), is_inner_const);
            let Some(inner) = inner else { break "char".to_owned() };
            ty = inner;
        };
        format!("{}{base} {declarator}", qualifier(is_const)).trim_end().to_owned()
    }
}

/// Gives `None` once the text is too long, which also bounds the work and the depth.
fn write_shape(tables: &Tables, ty: TypeId, shape: &mut String) -> Option<()> {
    let part = |shape: &mut String, before: &str, ty| {
        *shape += before;
        (shape.len() <= LONGEST_SHAPE).then(|| write_shape(tables, ty, shape))?
    };
    match tables.types.kind(ty) {
        _ if ty == TypeId::UNIT => *shape += "unit",
        TypeKind::Pointer { to, is_const } => part(shape, if is_const { "const_ptr_" } else { "ptr_" }, to)?,
        TypeKind::Array { element, length } => part(shape, &format!("array{length}_"), element)?,
        TypeKind::Vector { element, lanes } => {
            *shape += &format!(
                "{}x{lanes}",
                tables.describe_type(element).replace(|letter: char| !letter.is_ascii_alphanumeric(), "_")
            );
        }
        TypeKind::Tuple(members) => {
            *shape += "tuple";
            tables.types.members(members).iter().try_for_each(|member| part(shape, "_", member.ty))?;
        }
        TypeKind::Function { members, .. } => {
            let (result, parameters) = tables.types.members(members).split_first()?;
            *shape += "fn";
            parameters.iter().try_for_each(|parameter| part(shape, "_", parameter.ty))?;
            if result.ty != TypeId::UNIT {
                part(shape, "_to_", result.ty)?;
            }
        }
        TypeKind::Record { item, .. } | TypeKind::Enum { item, .. } => {
            *shape += &identifiers::of_item(tables, item);
            tables
                .types
                .members(tables.items[item].type_arguments)
                .iter()
                .try_for_each(|argument| part(shape, "_", argument.ty))?;
        }
        _ => *shape += &tables.describe_type(ty),
    }
    (shape.len() <= LONGEST_SHAPE).then_some(())
}
