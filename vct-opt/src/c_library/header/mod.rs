//! Writes a library's header, which is valid C99, C11 and C++11.

mod names;
mod types;

use vct_ir::hir::tables::{ItemId, Member, Snapshot, TypeId};

use self::names::Names;
use super::interface::{Binding, Export, Interface};
use super::spelling::Speller;
use super::thunks::crosses_by_address;
use crate::lower::Outline;

/// `P_` stands for the prefix.
const OPENING: &str = include_str!("opening.h");
const ASSERTIONS: &str = include_str!("assertions.h");
const CLOSING: &str = "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n";

struct Header<'a> {
    module: &'a Snapshot<'a>,
    outline: &'a Outline,
    interface: &'a Interface,
    names: Names<'a>,
    text: String,
}

pub(super) fn write(module: &Snapshot<'_>, outline: &Outline, interface: &Interface) -> String {
    let mut speller = Speller::new(module.tables);
    let signatures = interface.exports.iter().flat_map(|export| signature(module, export.item)).map(|member| member.ty);
    let roots = signatures.chain(interface.bindings.iter().map(|binding| module.head(binding.item).ty));
    // The interface has checked the roots, and a record that is only mentioned may stay opaque.
    roots.for_each(|ty| _ = speller.check(ty));
    let mut next = 0;
    while let Some(&ty) = speller.mentioned.get(next) {
        let _ = speller.check(ty);
        next += 1;
    }
    let names = Names::new(module, interface, speller.order.iter().chain(&speller.mentioned).copied());
    let mut header = Header { module, outline, interface, names, text: OPENING.replace("P_", &interface.prefix) };
    header.define_types(&speller.order);
    header.text += if interface.exports.is_empty() { "" } else { "\n" };
    interface.exports.iter().for_each(|export| header.export(export));
    interface.bindings.iter().for_each(|binding| header.binding(binding));
    header.assert_layouts(&speller.order);
    header.text + CLOSING
}

fn signature<'a>(module: &Snapshot<'a>, function: ItemId) -> &'a [Member] {
    module.tables.types.members(module.head(function).signature)
}

impl Header<'_> {
    fn line(&mut self, line: &str) {
        self.text.extend([line, "\n"]);
    }

    fn export(&mut self, Export { item, name }: &Export) {
        let (result, parameters) = signature(self.module, *item).split_first().expect("a function has a result");
        let named = |(index, parameter): (usize, &Member)| match &self.module.tables.names[parameter.name] {
            "" => (format!("argument{index}"), parameter.ty),
            name => (name.to_owned(), parameter.ty),
        };
        let parameters = (1..).zip(parameters).map(named).collect();
        self.prototype(name, "", parameters, result.ty);
    }

    fn binding(&mut self, Binding { item, setter, getter }: &Binding) {
        let ty = self.module.head(*item).ty;
        self.line("");
        self.prototype(setter, "", vec![("value".to_owned(), ty)], TypeId::UNIT);
        self.prototype(getter, "const ", Vec::new(), ty);
    }

    fn prototype(&mut self, name: &str, qualifier: &str, parameters: Vec<(String, TypeId)>, result: TypeId) {
        let has_out = crosses_by_address(self.module.tables, result);
        let (mut wanted, types): (Vec<_>, Vec<_>) = parameters.into_iter().unzip();
        wanted.extend(["instance", "out"].into_iter().take(1 + usize::from(has_out)).map(str::to_owned));
        let spelled = self.names.scope.inner_names(&wanted, self.module.tables.target.system());
        let mut list = vec![format!("{qualifier}{} *{}", self.interface.name("instance"), spelled[types.len()])];
        list.extend(types.iter().zip(&spelled).map(|(&ty, name)| self.names.parameter(ty, name, true)));
        list.extend(spelled.get(types.len() + 1).map(|out| self.names.parameter(result, out, false)));
        let declarator = format!("{name}({})", list.join(", "));
        let declaration = self.names.declare(if has_out { TypeId::UNIT } else { result }, declarator, false);
        self.line(&format!("{declaration};"));
    }
}
