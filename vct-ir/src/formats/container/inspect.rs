//! Shows a container as JSON, for people and tools. No reader takes it back.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::unit::{Entry, Part, PartKind, Section, Unit};
use crate::diag::Diagnostic;
use crate::hir::stored::frame::{Kind, VERSION};
use crate::hir::stored::library::Library;
use crate::hir::stored::{
    self, Argument, DeclarationNumber, ItemNumber, Reference, Shape, TraitsNumber, Type, TypeNumber,
};
use crate::support::table::{inserted, sort_by_key};

/// A type or a name is cut off after about this many bytes, since one can double at each level.
const LONGEST_TEXT: usize = 1000;

type Shown<T = Value> = Result<T, Diagnostic>;

/// Describes the library or the unit in `bytes`, which diagnostics call `name`, as indented JSON.
///
/// # Errors
///
/// When the bytes are not a whole container.
pub fn inspect(name: &str, bytes: &[u8]) -> Result<String, Diagnostic> {
    let value = match Kind::of(bytes) {
        Some(Kind::Unit) => unit(&Unit::read(name, bytes)?),
        _ => Inspector(Library::read(name, Arc::new(bytes.to_vec()))?).library()?,
    };
    Ok(format!("{value:#}\n"))
}

fn unit(unit: &Unit) -> Value {
    let list = |section, show: fn(&Entry) -> Value| unit.entries(section).iter().map(show).collect::<Vec<_>>();
    let part = |part: &Part| {
        let kind = match part.kind() {
            PartKind::C => "c",
            PartKind::Llvm => "llvm",
            PartKind::Object => "object",
            PartKind::Header => "header",
        };
        json!({"kind": kind, "encoding": if part.kind().is_text() { "text" } else { "binary" }, "bytes": part.bytes().len()})
    };
    json!({
        "container": "unit",
        "version": VERSION,
        "name": unit.name(),
        "target": unit.target(),
        "permutation_key": unit.permutation_key(),
        "source_hash": unit.source_hash(),
        "c_library": unit.is_c_library(),
        "parts": unit.parts().iter().map(part).collect::<Vec<_>>(),
        "exports": list(Section::Exports, |it| {
            let parameters: Vec<_> = it.fields.iter().map(|field| json!({"name": field.name, "type": field.ty})).collect();
            json!({"name": it.name, "symbol": it.value, "parameters": parameters, "result": it.ty})
        }),
        "records": list(Section::Records, |it| {
            let fields: Vec<_> = it.fields.iter().map(|field| json!({"name": field.name, "type": field.ty, "offset": field.offset})).collect();
            json!({"name": it.name, "kind": it.ty, "size": it.size, "align": it.align, "fields": fields})
        }),
        "bindings": list(Section::Bindings, |it| json!({"name": it.name, "type": it.ty, "size": it.size, "align": it.align})),
        "options": list(Section::Options, |it| json!({"name": it.name, "type": it.ty, "value": it.value})),
    })
}

struct Inspector(Library);

impl Inspector {
    /// Lists what is `pub`, and every type, since a `pub` item may mention any.
    fn library(&self) -> Shown {
        let (library, header) = (&self.0, self.0.header());
        let mut top = self.members(None)?;
        let mut types = Vec::new();
        for number in library.declarations() {
            let row = library.declaration(number)?;
            row.body.map(|body| library.body(body)).transpose()?;
            let (kind, fields) = match &row.shape {
                Shape::Struct(fields) => ("struct", fields.as_deref()),
                Shape::Union(fields) => ("union", fields.as_deref()),
                Shape::Enum(_) => ("enum", None),
                _ => continue,
            };
            let mut shown = self.declaration(number, &row)?;
            shown.extend(self.members(Some(number))?);
            shown.insert("kind".into(), kind.into());
            shown.insert(
                "container".into(),
                row.parent.map(|parent| self.text(|text| self.own_key(parent, text))).transpose()?.into(),
            );
            shown.insert("fields".into(), fields.map(|fields| self.named_types(fields)).transpose()?.into());
            types.push(Value::from(shown));
        }
        let (major, minor) = header.vocabulary;
        let about = [
            ("container", json!("library")),
            ("version", json!(VERSION)),
            ("name", json!(header.name)),
            ("target", json!(header.target)),
            ("trait_vocabulary", json!(format!("{major}.{minor}"))),
            ("dependencies", json!(header.dependencies)),
            ("types", json!(types)),
        ];
        top.extend(about.map(|(key, value)| (key.to_owned(), value)));
        Ok(top.into())
    }

    /// The lists of what is declared in `parent`, apart from types.
    fn members(&self, parent: Option<DeclarationNumber>) -> Shown<Map<String, Value>> {
        let lists = if parent.is_some() {
            &["methods", "properties", "constants", "globals"][..]
        } else {
            &["functions", "constants", "globals"]
        };
        let mut members = Vec::new();
        for number in self.0.members(parent)? {
            let row = self.0.declaration(number)?;
            let list = match row.shape {
                Shape::EnumMember => "constants",
                _ if !row.is_pub => continue,
                Shape::Function(_) if parent.is_some() && self.traits(row.traits)?.contains(&"property".into()) => {
                    "properties"
                }
                Shape::Function(_) => lists[0],
                Shape::Constant(_) => "constants",
                Shape::Global(_) => "globals",
                Shape::Struct(_) | Shape::Union(_) | Shape::Enum(_) => continue,
            };
            members.push((row.order, list, self.declaration(number, &row)?));
        }
        sort_by_key(&mut members, |&(order, ..)| order);
        let of_list = |list: &str| {
            members.iter().filter(|member| member.1 == list).map(|member| Value::from(member.2.clone())).collect()
        };
        Ok(inserted(lists.iter().map(|&list| (list.to_owned(), of_list(list)))))
    }

    fn declaration(&self, number: DeclarationNumber, row: &stored::Declaration<'_>) -> Shown<Map<String, Value>> {
        let parameter = |&number: &TypeNumber| match self.0.ty(number)? {
            Type::Parameter { name, class } => Ok(json!({"name": name, "class": class})),
            _ => Err(self.0.malformed("a type parameter is some other type")),
        };
        let mut shown = vec![
            ("name", json!(row.name)),
            ("key", self.text(|text| self.own_key(number, text))?.into()),
            ("pub", json!(row.is_pub)),
            ("traits", self.traits(row.traits)?.into()),
            ("type_parameters", row.type_parameters.iter().map(parameter).collect::<Shown<Vec<_>>>()?.into()),
        ];
        match &row.shape {
            Shape::Function(signature) => shown.extend([
                ("parameters", self.named_types(&signature.parameters)?.into()),
                ("variadic", signature.is_variadic.into()),
                ("result", self.ty(signature.result.ty)?),
            ]),
            &(Shape::Global(ty) | Shape::Constant(ty) | Shape::Enum(ty)) => shown.push(("type", self.ty(ty)?)),
            Shape::Struct(_) | Shape::Union(_) | Shape::EnumMember => {}
        }
        Ok(inserted(shown.into_iter().map(|(key, value)| (key.to_owned(), value))))
    }

    fn named_types(&self, members: &[stored::Member<'_>]) -> Shown<Vec<Value>> {
        members.iter().map(|member| Ok(json!({"name": member.name, "type": self.ty(member.ty)?}))).collect()
    }

    fn traits(&self, number: Option<TraitsNumber>) -> Shown<Vec<String>> {
        let show = |one: &stored::Trait<'_>| {
            let arguments = one.arguments.iter().map(|argument| match argument {
                Argument::Integer(value) => value.to_string(),
                Argument::Text(text) => format!("{text:?}"),
                Argument::Name(name) => (*name).to_owned(),
            });
            let text = if one.arguments.is_empty() {
                one.name.to_owned()
            } else {
                format!("{}({})", one.name, arguments.collect::<Vec<_>>().join(", "))
            };
            if one.is_must { format!("must({text})") } else { text }
        };
        Ok(number.map(|number| self.0.traits(number)).transpose()?.iter().flatten().map(show).collect())
    }

    fn text(&self, write: impl FnOnce(&mut Text) -> Shown<()>) -> Shown<String> {
        let mut text = Text { written: String::new(), steps: 0 };
        write(&mut text).map(|()| text.written)
    }

    fn ty(&self, number: TypeNumber) -> Shown {
        self.text(|text| self.write_type(number, text)).map(Value::from)
    }

    fn own_key(&self, number: DeclarationNumber, text: &mut Text) -> Shown<()> {
        text.step(|text| {
            let (parent, name) = self.0.sort_key(number)?;
            match parent {
                Some(parent) => self.own_key(parent, text)?,
                None => text.put(self.0.name()),
            }
            text.put(&format!("::{name}"));
            Ok(())
        })
    }

    fn write_item(&self, number: ItemNumber, text: &mut Text) -> Shown<()> {
        text.step(|text| match self.0.reference(number)? {
            Reference::Own(declaration) => self.own_key(declaration, text),
            Reference::External { dependency, path, .. } => {
                let library = self.0.header().dependencies.get(dependency as usize);
                text.put(&format!(
                    "{}::{}",
                    library.ok_or_else(|| self.0.malformed("a dependency is not listed"))?,
                    path.join("::")
                ));
                Ok(())
            }
            Reference::Instance { generic, arguments } => {
                self.write_item(generic, text)?;
                self.write_list("::<", arguments, ">", text)
            }
        })
    }

    fn write_list(
        &self,
        open: &str,
        types: impl IntoIterator<Item = TypeNumber>,
        close: &str,
        text: &mut Text,
    ) -> Shown<()> {
        text.put(open);
        for (index, ty) in types.into_iter().enumerate() {
            text.put(if index == 0 { "" } else { ", " });
            self.write_type(ty, text)?;
        }
        text.put(close);
        Ok(())
    }

    fn write_type(&self, number: TypeNumber, text: &mut Text) -> Shown<()> {
        text.step(|text| {
            let (open, inner, close) = match self.0.ty(number)? {
                Type::Bool => ("bool".into(), Vec::new(), ""),
                Type::Signed(bits) => (format!("i{bits}"), Vec::new(), ""),
                Type::Unsigned(bits) => (format!("u{bits}"), Vec::new(), ""),
                Type::Float(name) | Type::Parameter { name, .. } => (name.into(), Vec::new(), ""),
                Type::Str => ("str".into(), Vec::new(), ""),
                Type::Ptr => ("ptr".into(), Vec::new(), ""),
                Type::Pointer(to) => ("*".into(), vec![to], ""),
                Type::ConstPointer(to) => ("*const ".into(), vec![to], ""),
                Type::Array(element, length) => (format!("[{length}]"), vec![element], ""),
                Type::Vector(element, lanes) => (format!("vec<{lanes}, "), vec![element], ">"),
                Type::Tuple(elements) => ("(".into(), elements, ")"),
                Type::Function { signature, .. } | Type::HirFunction { signature, .. } => {
                    let close = if signature.is_variadic { ", ...)" } else { ")" };
                    self.write_list("fn(", signature.parameters.iter().map(|parameter| parameter.ty), close, text)?;
                    (" -> ".into(), vec![signature.result.ty], "")
                }
                Type::Declared(item) => return self.write_item(item, text),
            };
            self.write_list(&open, inner, close, text)
        })
    }
}

/// Text that stops growing, even if the rows that it comes from form a cycle.
struct Text {
    written: String,
    steps: usize,
}

impl Text {
    fn put(&mut self, part: &str) {
        if self.written.len() < LONGEST_TEXT {
            self.written += part;
        }
    }

    fn step(&mut self, write: impl FnOnce(&mut Text) -> Shown<()>) -> Shown<()> {
        self.steps += 1;
        if self.steps > LONGEST_TEXT { Ok(()) } else { crate::support::table::descend(|| write(self)) }
    }
}
