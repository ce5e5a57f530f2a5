//! Reads the values that `-DNAME=VALUE` gives to options.

use super::number::Number;
use crate::config::Config;
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::hir::ItemKind;
use crate::hir::tables::{
    Body, Contents, Definition, ItemId, Reference, Snapshot, Tables, TypeId, TypeKind, Uses, View,
};
use crate::support::table::{Id, List};

/// A value that replaces an option's initialiser.
pub(super) enum Override<'a> {
    Bits(u128),
    Text(&'a str),
    /// The name of a member of this enum, if it has one by that name.
    Member(ItemId, &'a str),
}

fn given<'a>(config: &'a Config, tables: &Tables, item: ItemId) -> Option<&'a str> {
    let is_option = tables.items.get(item)?.kind == ItemKind::Option;
    config.options().find(|&(name, _)| is_option && name == tables.qualified_name(item)).map(|(_, text)| text)
}

pub(crate) fn is_given(config: &Config, tables: &Tables, item: ItemId) -> bool {
    given(config, tables, item).is_some()
}

/// What overrides `item`, if it is an option and has been given a value that suits its type.
pub(super) fn override_of<'a>(config: &'a Config, tables: &Tables, item: ItemId) -> Option<Override<'a>> {
    let (text, ty) = (given(config, tables, item)?, tables.items[item].ty);
    let (is_negative, digits) = text.strip_prefix('-').map_or((false, text), |digits| (true, digits));
    Some(match tables.types.kind(ty) {
        TypeKind::Bool => Override::Bits(text.parse::<bool>().ok()?.into()),
        TypeKind::Str => Override::Text(text),
        TypeKind::Enum { item, .. } => Override::Member(item, text),
        TypeKind::Float(format) => Override::Bits(number(digits, ty)?.float_bits(is_negative, format)?),
        TypeKind::Integer { signed, bits } => {
            let value =
                number(digits, ty).filter(|number| !number.is_float)?.integer_bits(is_negative, signed, bits)?;
            Override::Bits(value & u128::MAX >> (128 - bits))
        }
        _ => return None,
    })
}

fn number(text: &str, ty: TypeId) -> Option<Number<'_>> {
    let (length, number) = Number::scan(text, false);
    number.ok().filter(|number| length == text.len() && number.suffix.is_none_or(|suffix| suffix == ty))
}

/// Replaces the initialiser of each option that `config` has a value for.
pub fn bind(module: &mut Snapshot<'_>, config: &Config) -> Result<(), Diagnostics> {
    let (tables, mut errors) = (module.tables, Diagnostics::new());
    for item in module.items() {
        let Some(text) = given(config, tables, item) else { continue };
        let view = override_of(config, tables, item).and_then(|value| match value {
            Override::Bits(bits) => Some(View::Literal(bits)),
            Override::Text(text) => Some(View::Text(text.as_bytes())),
            Override::Member(of, name) => members(module, of).find(|&(_, own)| own == name).map(|it| View::Item(it.0)),
        });
        let Some(view) = view else {
            errors.push(bad_value(module, item, text));
            continue;
        };
        let (mut body, mut references) = (Body::new(&tables.arena), List::new(&tables.arena));
        body.root = body.push(view, module.head(item).ty, module.head(item).position);
        if let View::Item(item) = view {
            references.push(Reference { item, uses: Uses::READ, count: 1 });
        }
        if let Some(definition) = module.definition_mut(item) {
            *definition = Definition { body, references, contents: Contents::empty() };
        }
    }
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

fn members<'a>(module: &'a Snapshot<'_>, of: ItemId) -> impl Iterator<Item = (ItemId, &'a str)> {
    let members = module.items().filter(move |&item| module.head(item).parent == of);
    members.map(|member| (member, &module.tables.names[module.head(member).name]))
}

fn bad_value(module: &Snapshot<'_>, option: ItemId, text: &str) -> Diagnostic {
    let (tables, ty) = (module.tables, module.head(option).ty);
    let needs = |what: &str| format!("needs {what}, but `-D` gives it `{text}`");
    let fault = match tables.types.kind(ty) {
        TypeKind::Bool => needs("`true` or `false`"),
        TypeKind::Integer { .. } => needs(&format!("an integer that fits `{}`", tables.describe_type(ty))),
        TypeKind::Float(format) => needs(&format!("a number that fits `{}`", format.spelling())),
        TypeKind::Enum { item, .. } => {
            let names: Vec<_> = members(module, item).map(|(_, name)| format!("`{name}`")).collect();
            needs(&format!("one of {}", names.join(", ")))
        }
        _ => "cannot be set by `-D`, since it is not a number, a `bool`, a `str` or an enum".to_owned(),
    };
    let message = format!("the option `{}` {fault}", tables.qualified_name(option));
    Diagnostic::error(Code::InvalidOption, message).at(module.locate_item(option))
}

/// The names by which `-D` knows a module's options.
pub fn names(tables: &Tables) -> impl Iterator<Item = String> {
    let options = ItemId::range(tables.items.len()).filter(|&item| tables.items[item].kind == ItemKind::Option);
    options.map(|option| tables.qualified_name(option))
}

/// Checks that each option that `config` has a value for is among those that the inputs declare.
pub fn check_known(config: &Config, declared: &[String]) -> Result<(), Diagnostics> {
    let unknown = config.options().filter(|&(name, _)| !declared.iter().any(|own| own == name));
    let explain = |(name, _): (&str, _)| {
        let distances = declared.iter().map(|own| (strsim::osa_distance(name, own), own));
        let remedy = match distances.filter(|&(distance, _)| distance <= name.len().div_ceil(3)).min() {
            Some((_, nearest)) => format!("did you mean `{nearest}`?"),
            None => "`-D` overrides an `option` item; `-Xcc -D..` defines a macro for a C file".to_owned(),
        };
        Diagnostic::error(Code::InvalidOption, format!("there is no option `{name}`")).with_remedy(remedy)
    };
    let errors: Diagnostics = unknown.map(explain).collect();
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}
