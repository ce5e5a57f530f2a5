//! The back ends, which turn a program in VIR into what the system's tools take.
//!
//! [`emit`] is the one way in. A back end hands over its output a [`Part`] at a time, and the part's [`Form`] tells the
//! driver what is left to do: text goes to the system compiler, and an object straight to the linker.

pub(crate) mod c;
mod formats;
pub(crate) mod llvm;
mod native;
mod output;
mod parts;
mod sections;
pub(crate) mod text;

use std::sync::Mutex;

use vct_ir::config::{Config, Generator};
use vct_ir::support::lock::locked;
use vct_ir::vir::{Program, SymbolId, SymbolKind};

pub(crate) use self::native::{Processor, needs_assembler, resident, serves as native_serves};
pub(crate) use self::output::{Error, Fill, Form, Language, Notes, Part, PartSink, Refusal, Remark};

/// Whether a program may come out in several parts.
#[derive(Clone, Copy)]
pub(crate) enum Splitting {
    Never,
    IfLarge,
}

/// What a back end writes. The native one leaves assembly to a part in C.
pub(crate) fn form_of(generator: Generator) -> Form {
    match generator {
        Generator::C => Form::Text(Language::C),
        Generator::Llvm => Form::Text(Language::Llvm),
        Generator::Native => Form::Object,
    }
}

/// Gives `sink` each part of `program`, which is fit for nothing else afterwards.
pub(crate) fn emit(
    generator: Generator,
    program: &mut Program,
    config: &Config,
    splitting: Splitting,
    notes: &Mutex<Notes>,
    sink: PartSink,
) -> Result<(), Error> {
    formats::check(program).map_err(Error::Refused)?;
    sections::reconcile(program).map_err(Error::Refused)?;
    let write = match generator {
        Generator::C => c::write,
        Generator::Llvm => llvm::write,
        Generator::Native => {
            let mut remarks = Vec::new();
            let written = parts::mixed::for_each(program, config, &mut remarks, |program, part| match part.form {
                Form::Object => sink(part, &|out| native::write(program, config, notes, out)),
                Form::Text(_) => sink(part, &|out| c::write(program, config, out)),
            });
            locked(notes).remarks = remarks;
            return written;
        }
    };
    let mut hand_over =
        |program: &Program, name| sink(Part { form: form_of(generator), name }, &|out| write(program, config, out));
    match splitting {
        Splitting::Never => hand_over(program, None),
        Splitting::IfLarge => parts::for_each(program, config, hand_over),
    }
}

pub(crate) fn is_defined(program: &Program, id: SymbolId) -> bool {
    program.body(id).is_some() || matches!(program.symbol(id).kind, SymbolKind::Variable { data: Some(_), .. })
}
