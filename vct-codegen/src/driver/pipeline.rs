//! Reads one `.vct` or `.ll` input and refuses it, since no parser is connected to the driver.

use std::fs::File;
use std::io::{self, Write};

use vct_ir::diag::{Code, Diagnostic, Diagnostics};

use super::build::{Build, Input, Product, Report};
use super::input::{self, FileKind, Format};

pub(super) type Sink<'a> = &'a mut dyn FnMut(&dyn Fn(&mut dyn Write) -> io::Result<()>) -> io::Result<()>;

pub(super) fn check(_: &Build, input: &Input, _: &mut Report) -> Result<(), Diagnostics> {
    refuse(input)
}

pub(super) fn translate(
    _: &Build,
    input: &Input,
    _: Product,
    _: &mut Report,
    _: Sink,
) -> Result<io::Result<()>, Diagnostics> {
    refuse(input)
}

fn refuse<T>(input: &Input) -> Result<T, Diagnostics> {
    let name = &input.name();
    let (format, text) = match input {
        Input::Source { text, .. } => (None, text.clone()),
        Input::Stdin => (None, input::read(name, input::open_standard_input())?),
        Input::File(path) => {
            let FileKind::Module(format) = FileKind::of_path(path)? else { return Err(not_a_module(name).into()) };
            (format, input::read(name, File::open(path))?)
        }
    };
    let format = format.unwrap_or_else(|| Format::of_text((*text).as_ref()));
    Err(Diagnostic::error(Code::Unsupported, format!("`{name}`: the driver has no parser for {format:?} text")).into())
}

fn not_a_module(name: &str) -> Diagnostic {
    Diagnostic::error(Code::Usage, format!("`{name}` is for the system compiler, and this mode has no use for it"))
        .with_remedy("leave it out, or link it into an executable")
}
