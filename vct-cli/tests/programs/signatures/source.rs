//! Writes the callers and the callees of a suite, in either language.
//!
//! `caller_N` fills in the arguments, calls `callee_N` and checks the result. `callee_N` checks the arguments and fills
//! in the result. Each check is a call of `expect`, which `fixtures/signatures/main.c` defines.

use super::generate::{Field, Literal, Signature, Suite, Value};
use super::types::{Aggregate, Kind, Scalar, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    Hir,
}

use Language::{C, Hir};

impl Language {
    pub fn extension(self) -> &'static str {
        match self {
            C => "c",
            Hir => "vct",
        }
    }

    pub fn callers(self, suite: &Suite) -> String {
        self.file(suite, Self::caller)
    }

    pub fn callees(self, suite: &Suite) -> String {
        self.file(suite, Self::callee)
    }

    fn file(self, suite: &Suite, function: fn(Self, usize, &Signature) -> String) -> String {
        let mut text = String::from(match self {
            C => "#include <stdarg.h>\nvoid expect(int value, long found, long expected);\n",
            Hir => "vct 1;\nmodule abi;\n#[no_panic] extern fn expect(value: i32, found: i64, expected: i64);\n",
        });
        text.extend(suite.aggregates.iter().map(|aggregate| self.definition(aggregate)));
        text.extend(suite.signatures.iter().enumerate().map(|(index, signature)| function(self, index, signature)));
        text
    }

    fn definition(self, Aggregate { name, kind, members }: &Aggregate) -> String {
        let keyword = if *kind == Kind::Union { "union" } else { "struct" };
        let fields: String =
            members.iter().enumerate().map(|(index, ty)| self.typed(&format!("m{index}"), ty) + "; ").collect();
        match (self, kind) {
            (C, Kind::Array | Kind::Vector) => {
                format!("typedef struct {{ {} lanes[{}]; }} {name};\n", self.type_name(&members[0]), members.len())
            }
            (C, Kind::MachineVector) => {
                let size = members[0].size() as usize * members.len();
                format!("typedef {} {name} __attribute__((vector_size({size})));\n", self.type_name(&members[0]))
            }
            (C, Kind::EmptyArray) => format!("typedef {} {name}[0];\n", self.type_name(&members[0])),
            (C, Kind::Packed) => format!("typedef struct __attribute__((packed)) {{ {fields}}} {name};\n"),
            (C, Kind::Aligned(to)) => format!("typedef struct __attribute__((aligned({to}))) {{ {fields}}} {name};\n"),
            (C, _) => format!("typedef {keyword} {{ {fields}}} {name};\n"),
            (Hir, Kind::Tuple | Kind::Array | Kind::Vector | Kind::EmptyArray) => String::new(),
            (Hir, Kind::Packed) => format!("#[packed] struct {name} {{ {fields}}}\n"),
            (Hir, Kind::Aligned(to)) => format!("#[align({to})] struct {name} {{ {fields}}}\n"),
            (Hir, _) => format!("{keyword} {name} {{ {fields}}}\n"),
        }
    }

    fn caller(self, index: usize, signature: &Signature) -> String {
        let head = self.head(index, signature);
        let mut text = match self {
            C => format!("{head};\nvoid caller_{index}(void) {{\n"),
            Hir => format!("extern {head};\npub fn caller_{index}() {{\n"),
        };
        let arguments = || signature.values().enumerate().skip(1);
        text.extend(arguments().map(|(position, value)| self.fill(position, value)));
        let names: Vec<_> = arguments().map(|(position, _)| format!("v{position}")).collect();
        text += &self.bind(0, &signature.result.ty, &format!("callee_{index}({})", names.join(", ")));
        text + &self.check(0, &signature.result) + "}\n"
    }

    fn callee(self, index: usize, signature: &Signature) -> String {
        let visibility = if self == Hir { "pub " } else { "" };
        let mut text = format!("{visibility}{} {{\n", self.head(index, signature));
        let last_fixed = signature.fixed.len();
        if !signature.variadic.is_empty() {
            text += &match self {
                C => format!("  va_list list;\n  va_start(list, v{last_fixed});\n"),
                Hir => "  var list: [4]u64;\n  @va_start(&list);\n".to_owned(),
            };
            text.extend(
                (last_fixed + 1..).zip(&signature.variadic).map(|(position, value)| self.take(position, value)),
            );
            text += if self == C { "  va_end(list);\n" } else { "  @va_end(&list);\n" };
        }
        text.extend(signature.values().enumerate().skip(1).map(|(position, value)| self.check(position, value)));
        text + &self.fill(0, &signature.result) + "  return v0;\n}\n"
    }

    fn head(self, index: usize, signature: &Signature) -> String {
        let fixed = (1..).zip(&signature.fixed).map(|(position, value)| self.typed(&format!("v{position}"), &value.ty));
        let rest = if signature.variadic.is_empty() { "" } else { ", ..." };
        let (parameters, result) = (fixed.collect::<Vec<_>>().join(", "), self.type_name(&signature.result.ty));
        match self {
            C => format!("{result} callee_{index}({parameters}{rest})"),
            Hir => format!("fn callee_{index}({parameters}{rest}) -> {result}"),
        }
    }

    fn take(self, position: usize, value: &Value) -> String {
        let ty = match value.ty {
            Type::Scalar(scalar) => Type::Scalar(scalar.promoted()),
            ref aggregate => aggregate.clone(),
        };
        let next = match self {
            C => format!("va_arg(list, {})", self.type_name(&ty)),
            Hir => format!("@va_arg({}, &list)", self.type_name(&ty)),
        };
        self.bind(position, &ty, &next)
    }

    fn bind(self, position: usize, ty: &Type, value: &str) -> String {
        let keyword = if self == Hir { "let " } else { "" };
        format!("  {keyword}{} = {value};\n", self.typed(&format!("v{position}"), ty))
    }

    fn fill(self, position: usize, value: &Value) -> String {
        let keyword = if self == Hir { "var " } else { "" };
        let mut text = format!("  {keyword}{};\n", self.typed(&format!("v{position}"), &value.ty));
        for field in &value.fields {
            text += &format!("  {} = {};\n", self.place(position, field), self.literal(field));
        }
        text
    }

    fn check(self, position: usize, value: &Value) -> String {
        let check_field = |field: &Field| {
            let mut place = self.place(position, field);
            // HIR does not say what a field's spare bits hold. An integer that is passed by itself has none.
            if let (C, Scalar::Integer { bits, .. }, [_, ..]) = (self, field.scalar, &field.path[..]) {
                let (ty, spare) = (self.scalar_name(field.scalar), field.scalar.size() * 8 - bits);
                if spare > 0 {
                    place = format!("(({ty})((unsigned __int128){place} << {spare}) >> {spare})");
                }
            }
            // Widening an integer, where comparing it would not, shows whether the other side extended it.
            let (found, expected) = match field.literal {
                Literal::Integer(number) if field.scalar.size() <= 8 => (place, number as i64),
                _ => (format!("({place} == {})", self.literal(field)), 1),
            };
            match self {
                C => format!("  expect({position}, (long){found}, {expected});\n"),
                Hir => format!("  expect({position}, {found} as i64, {expected});\n"),
            }
        };
        value.fields.iter().map(check_field).collect()
    }

    fn place(self, position: usize, field: &Field) -> String {
        let steps = field.path.iter().map(|&(kind, index)| match (self, kind) {
            (C, Kind::Array | Kind::Vector) => format!(".lanes[{index}]"),
            (Hir, Kind::Array | Kind::Vector) | (C, Kind::MachineVector) => format!("[{index}]"),
            (Hir, Kind::Tuple) => format!(".{index}"),
            _ => format!(".m{index}"),
        });
        format!("v{position}{}", steps.collect::<String>())
    }

    fn literal(self, field: &Field) -> String {
        let ty = self.scalar_name(field.scalar);
        match (self, &field.literal, field.scalar) {
            (C, Literal::Float(text), _) => format!("({ty})QUAD({text})"),
            (C, &Literal::Integer(number), _) => {
                format!("({ty})((unsigned __int128){:#x} << 64 | {:#x})", (number >> 64) as u64, number as u64)
            }
            (Hir, Literal::Float(text), _) => text.clone(),
            (Hir, Literal::Integer(number), Scalar::Bool) => (*number == 1).to_string(),
            (Hir, Literal::Integer(number), Scalar::Pointer) => format!("{number}u64 as ptr"),
            (Hir, Literal::Integer(number), Scalar::Integer { is_signed: true, .. }) => number.to_string(),
            (Hir, &Literal::Integer(number), _) => (number as u128).to_string(),
        }
    }

    fn typed(self, name: &str, ty: &Type) -> String {
        match self {
            C => format!("{} {name}", self.type_name(ty)),
            Hir => format!("{name}: {}", self.type_name(ty)),
        }
    }

    fn type_name(self, ty: &Type) -> String {
        let Aggregate { name, kind, members } = match ty {
            Type::Scalar(scalar) => return self.scalar_name(*scalar),
            Type::Aggregate(aggregate) => &**aggregate,
        };
        match (self, kind) {
            (Hir, Kind::Tuple) => {
                format!("({})", members.iter().map(|ty| self.type_name(ty) + ",").collect::<String>())
            }
            (Hir, Kind::Array) => format!("[{}]{}", members.len(), self.type_name(&members[0])),
            (Hir, Kind::EmptyArray) => format!("[0]{}", self.type_name(&members[0])),
            (Hir, Kind::Vector) => format!("vec<{}, {}>", members.len(), self.type_name(&members[0])),
            _ => name.clone(),
        }
    }

    fn scalar_name(self, scalar: Scalar) -> String {
        match (self, scalar) {
            (C, Scalar::Bool) => "_Bool".to_owned(),
            (C, Scalar::Pointer) => "void *".to_owned(),
            (C, Scalar::Integer { is_signed, .. }) => {
                let width = ["char", "short", "int", "long", "__int128"][scalar.size().ilog2() as usize];
                format!("{} {width}", if is_signed { "signed" } else { "unsigned" })
            }
            (C, Scalar::Float { bits: 16 }) => "_Float16".to_owned(),
            (C, Scalar::Float { bits: 32 }) => "float".to_owned(),
            (C, Scalar::Float { bits: 64 }) => "double".to_owned(),
            (C, Scalar::Float { bits: 80 }) => "long double".to_owned(),
            (C, Scalar::Float { .. }) => "quad".to_owned(),
            (Hir, Scalar::Bool) => "bool".to_owned(),
            (Hir, Scalar::Pointer) => "ptr".to_owned(),
            (Hir, Scalar::Integer { bits, is_signed }) => format!("{}{bits}", if is_signed { 'i' } else { 'u' }),
            (Hir, Scalar::Float { bits }) => format!("f{bits}"),
        }
    }
}
