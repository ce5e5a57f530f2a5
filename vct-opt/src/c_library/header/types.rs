//! The definitions of a header's types, and the assertions about their layout.

use vct_ir::hir::FloatType;
use vct_ir::hir::tables::{Layout, TraitSetId, TypeId, TypeKind};
use vct_ir::support::table::Id;
use vct_ir::target::LongDouble;
use vct_ir::traits::TraitKind;
use vct_ir::vir::sign_extend;

use super::{ASSERTIONS, Header};
use crate::lower::data::{data_of, literal_of};

const LANES: [&str; 4] = ["x", "y", "z", "w"];

struct Field {
    name: String,
    ty: TypeId,
    offset: u64,
    traits: TraitSetId,
}

impl Header<'_> {
    /// `order` has the types that C can define, each after those that it needs.
    pub(super) fn define_types(&mut self, order: &[TypeId]) {
        let types = &self.module.tables.types;
        let tagged = self.names.named.iter().filter_map(|&ty| Some((self.keyword(ty)?, self.names.of(ty))));
        let forward: String = tagged.map(|(keyword, name)| format!("typedef {keyword} {name} {name};\n")).collect();
        if !forward.is_empty() {
            self.text.extend(["\n", &forward]);
        }
        for &ty in order {
            let name = || self.names.of(ty);
            let definition = match (types.kind(ty), self.keyword(ty)) {
                (_, Some(keyword)) => self.record(ty, keyword),
                (TypeKind::Enum { base, .. }, _) => self.enumeration(ty, base),
                (TypeKind::Integer { bits: 128, signed }, _) => {
                    format!("__extension__ typedef {}__int128 {};", if signed { "" } else { "unsigned " }, name())
                }
                (TypeKind::Float(FloatType::F128), _) => match self.module.tables.target.long_double() {
                    LongDouble::F128 => format!("typedef long double {};", name()),
                    LongDouble::F64 | LongDouble::F80 => format!("__extension__ typedef __float128 {};", name()),
                },
                (TypeKind::Function { members, is_variadic, .. }, _) => {
                    let (result, parameters) = types.members(members).split_first().expect("a function has a result");
                    let mut list: Vec<_> =
                        parameters.iter().map(|it| self.names.declare(it.ty, String::new(), false)).collect();
                    list.extend(
                        if is_variadic { Some("...") } else { list.is_empty().then_some("void") }.map(str::to_owned),
                    );
                    format!(
                        "typedef {};",
                        self.names.declare(result.ty, format!("(*{})({})", name(), list.join(", ")), false)
                    )
                }
                _ => continue,
            };
            self.line("");
            self.line(&definition);
        }
    }

    /// For a type that C defines with fields.
    fn keyword(&self, ty: TypeId) -> Option<&'static str> {
        match self.module.tables.types.kind(ty) {
            TypeKind::Record { is_union: true, .. } => Some("union"),
            TypeKind::Record { .. } | TypeKind::Tuple(_) | TypeKind::Vector { .. } => Some("struct"),
            _ => None,
        }
    }

    fn fields(&self, ty: TypeId) -> Vec<Field> {
        let (tables, traits) = (self.module.tables, TraitSetId::EMPTY);
        if let TypeKind::Vector { element, lanes } = tables.types.kind(ty) {
            let Some(names) = LANES.get(..lanes as usize) else {
                let ty = tables.types.intern(TypeKind::Array { element, length: lanes });
                return vec![Field { name: "lanes".into(), ty, offset: 0, traits }];
            };
            let stride = tables.types.layout(element).size;
            let lane =
                |(index, &name): (u64, &&str)| Field { name: name.into(), ty: element, offset: index * stride, traits };
            return (0..).zip(names).map(lane).collect();
        }
        let members = tables.types.fields(ty);
        let wanted = members.iter().enumerate().map(|(index, member)| match &tables.names[member.name] {
            "" => format!("item{index}"),
            name => name.to_owned(),
        });
        let names = self.names.scope.inner_names(&wanted.collect::<Vec<_>>(), self.module.tables.target.system());
        let placed = members.iter().zip(tables.types.offsets(ty));
        let field = |(name, (member, &offset)): (String, (&vct_ir::hir::tables::Member, &u64))| Field {
            name,
            ty: member.ty,
            offset,
            traits: member.traits,
        };
        names.into_iter().zip(placed).map(field).collect()
    }

    fn record(&self, ty: TypeId, keyword: &str) -> String {
        let mut text = format!("{keyword} {} {{\n", self.names.of(ty));
        for Field { name, ty, traits, .. } in self.fields(ty) {
            text += &format!("    {}{};\n", self.names.declare(ty, name, false), self.attributes(traits));
        }
        let traits = match self.module.tables.types.kind(ty) {
            TypeKind::Record { item, .. } => self.module.head(item).traits,
            _ => TraitSetId::EMPTY,
        };
        format!("{text}}}{};", self.attributes(traits))
    }

    fn attributes(&self, traits: TraitSetId) -> String {
        let sets = &self.module.tables.traits;
        let packed = sets.find(traits, TraitKind::Packed).map(|_| "__packed__".to_owned());
        let aligned = sets.integer(traits, TraitKind::Align).map(|align| format!("__aligned__({align})"));
        packed.into_iter().chain(aligned).map(|attribute| format!(" __attribute__(({attribute}))")).collect()
    }

    /// A C enum is as wide as the compiler likes, so the type is an integer, and only the members are an enum.
    fn enumeration(&self, ty: TypeId, base: TypeId) -> String {
        let (types, name) = (&self.module.tables.types, self.names.of(ty));
        let (mut narrow, mut wide) = (Vec::new(), String::new());
        for (item, member) in self.names.enum_members.get(&ty).into_iter().flatten() {
            let data = data_of(&self.outline.program, self.outline.columns.symbols[item.index()]);
            // A member whose value is an address has none until the program is linked.
            let Some(bits) = data.and_then(|data| literal_of(types, base, data)) else { continue };
            let value = if types.is_signed(base) {
                sign_extend(bits, 8 * types.layout(base).size as u32)
            } else {
                bits as i128
            };
            match value {
                _ if i32::try_from(value).is_ok() => narrow.push(format!("    {member} = {value}")),
                ..0 => wide += &format!("\n#define {member} (-INT64_C({}) - 1)", -value - 1),
                _ => {
                    wide +=
                        &format!("\n#define {member} {}INT64_C({value})", if types.is_signed(base) { "" } else { "U" })
                }
            }
        }
        let list = if narrow.is_empty() { String::new() } else { format!("\nenum {{\n{}\n}};", narrow.join(",\n")) };
        format!("typedef {};{list}{wide}", self.names.declare(base, name.to_owned(), false))
    }

    pub(super) fn assert_layouts(&mut self, order: &[TypeId]) {
        let [assert, align_of] = ["ASSERT", "ALIGNOF"].map(|name| self.interface.name(name));
        let mut text = String::new();
        for &ty in order.iter().filter(|&&ty| self.keyword(ty).is_some()) {
            let (name, Layout { size, align }) = (self.names.of(ty), self.module.tables.types.layout(ty));
            text += &format!("\n{assert}(sizeof({name}) == {size});\n{assert}({align_of}({name}) == {align});\n");
            for field in self.fields(ty) {
                text += &format!("{assert}(offsetof({name}, {}) == {});\n", field.name, field.offset);
            }
        }
        if !text.is_empty() {
            self.text += &ASSERTIONS.replace("P_", &self.interface.prefix);
            self.text += &format!("{text}\n#undef {assert}\n#undef {align_of}\n");
        }
    }
}
