//! The C back end: prints a program as GNU C11 that needs no header and no flag.
//!
//! A file is a prelude, the types and declarations that its symbols need, and then their definitions. `flow` nests a
//! function's blocks into statements, and `values` makes expressions and variables of its rows.

mod arithmetic;
mod assembled;
mod assembly;
mod calls;
mod coff;
mod data;
mod debug;
mod declarations;
mod emulated;
mod features;
mod flow;
mod frame;
mod function;
mod library;
mod linker_names;
mod literals;
mod memory;
mod operands;
mod operators;
mod placements;
mod places;
mod poison;
mod prelude;
mod prototypes;
mod records;
mod reservations;
mod scopes;
mod starts;
mod statements;
mod steering;
pub(crate) mod switches;
mod systems;
mod template;
mod types;
mod values;
mod vectors;

use std::io::Write;

use vct_ir::config::{Config, Level};
use vct_ir::support::table::Id;
use vct_ir::target::Architecture;
use vct_ir::vir::{BytesId, Origin, Program, SymbolId, SymbolKind};

pub(crate) use self::debug::unescaped;
use self::library::LibraryFunction;
use self::literals::Quoted;
use self::placements::Placements;
use self::prelude::Prelude;
use self::records::Records;
pub(crate) use self::systems::target_macros;
use crate::backend::output::{Error, Language, Refusal};
use crate::backend::text::{Buffer, Names, in_order, on_symbol};
use crate::put;

/// Comes before each function that hands over. A compiler would otherwise ignore the attribute, and the driver looks for it.
pub(crate) const NEEDS_MUSTTAIL: &str =
    "\n#if !__has_attribute(musttail)\n#error \"this C needs the musttail attribute of clang, or of gcc 15\"\n#endif\n";

/// gcc ignores the standard pragma. Its own slows it down, and before version 14 only its optimiser contracts.
const NO_CONTRACTION: &str = "#ifdef __clang__\n#pragma STDC FP_CONTRACT OFF\n#elif defined __OPTIMIZE__ || __GNUC__ >= 14\n\
    #pragma GCC optimize(\"fp-contract=off\")\n#endif\n\n";

/// In bytes. A longer text is written once, under a name.
const LONGEST_LITERAL: usize = 200;

/// Writes `program` as one C file.
pub(super) fn write(program: &Program, config: &Config, out: &mut dyn Write) -> Result<(), Error> {
    let module = Module::new(program, config)?;
    module.check_for_system()?;
    let live = &program.live;

    let mut text = Buffer::new();
    text.put(Language::C.banner());
    switches::demand(program, &mut text);
    systems::demand(program.target, &mut text);
    module.name_weak_fallbacks(&mut text);
    reservations::write_first(program, &mut text);
    out.write_all(&text)?;

    text.clear();
    let for_target = match program.target.architecture() {
        Architecture::X86_64 => include_str!("x86_64.h"),
        Architecture::Aarch64 => include_str!("aarch64.h"),
        Architecture::Wasm32 => include_str!("wasm32.h"),
    };
    put!(text, include_str!("prelude.h"), for_target, (config.level() != Level::Ofast).then_some(NO_CONTRACTION));
    library::define_bulk_functions(program, &mut text);
    frame::define_probes(program.target, &mut text);
    types::define_needed(program, live, &mut text);
    text.put("\n");
    module.records.define(&mut text);
    let whole_prelude = prelude::expand(&text);
    let prelude = Prelude::new(&whole_prelude);

    let mut text = Buffer::new();
    for assembly in &program.file_assembly {
        put!(text, "__asm__(", Quoted(assembly.as_bytes()), ");\n");
    }
    module.define_in_assembly(&mut text);
    if let Some(types) = &module.debug {
        types.define(&mut text);
    }
    module.tie_stand_ins(live, &mut text)?;
    module.keep_no_builtin_attributes(&mut text);
    module.declare(live, &program.texts, &mut text);
    module.list_starts_and_ends(&mut text);
    prelude.note_uses(&text);

    let define = |scratch: &mut _, index: usize, out: &mut Buffer| {
        let start = out.len();
        on_symbol(program, config, live[index], || module.define(live[index], scratch, out)).map_err(Error::Refused)?;
        prelude.note_uses(&out[start..]);
        Ok::<(), Error>(())
    };
    let (weight, mut definitions) = (|index| program.weight(live[index]), Vec::new());
    in_order(config.jobs(), live.len(), weight, Default::default, define, &mut definitions)?;
    let [opening, closing] = module.records.around_definitions().map(str::as_bytes);
    for part in [&prelude.used_parts()[..], &text, opening, &definitions, closing] {
        out.write_all(part)?;
    }
    Ok(reservations::write(program, out)?)
}

/// What is known of the whole program before any of it is printed.
struct Module<'a> {
    program: &'a Program,
    level: Level,
    /// Whether the text is for no reader.
    is_terse: bool,
    names: Names<'a>,
    /// By `NameId`.
    source_names: Vec<String>,
    records: Records<'a>,
    placements: Placements,
    debug: Option<debug::Types<'a>>,
    /// By symbol, or empty.
    debugger_names: Vec<Option<String>>,
    /// By symbol.
    library: Vec<Option<&'static LibraryFunction>>,
}

impl<'a> Module<'a> {
    fn new(program: &'a Program, config: &Config) -> Result<Module<'a>, Refusal> {
        let mut library = vec![None; program.symbols.len()];
        for &symbol in &program.live {
            library[symbol.index()] = library::recognise(program, symbol);
        }
        let mut module = Module {
            program,
            level: config.level(),
            names: Names::new(program, config, Language::C),
            is_terse: config.mangled(),
            source_names: values::names::spell_source_names(program),
            records: Records::new(&program.source_names.types, program.pointer()),
            placements: Placements::new(program)?,
            debug: program.debug_info.as_ref().map(debug::Types::new),
            debugger_names: Vec::new(),
            library,
        };
        if module.debug.is_some() {
            module.debugger_names = module.names_for_debugger();
        }
        Ok(module)
    }

    /// Whether an offset from a symbol is known to stay inside it, or just past its end.
    fn is_within(&self, symbol: SymbolId, offset: i64) -> bool {
        matches!(self.program.symbol(symbol).kind, SymbolKind::Variable { size, .. } if offset as u64 <= size)
    }

    /// Whether a text is a string literal at each use. The compilers give equal literals of one file one address.
    fn is_literal(&self, text: BytesId) -> bool {
        self.program.pools.bytes[text].len() <= LONGEST_LITERAL
            && !self.placements.data_names_text(text)
            && !self.program.shared_texts.contains(&text)
    }

    fn define(&self, symbol: SymbolId, scratch: &mut function::Scratch, out: &mut Buffer) -> Result<(), Refusal> {
        match self.program.body(symbol) {
            Some(body) => function::define(self, symbol, body, scratch, out),
            None => {
                self.define_variable(symbol, out);
                Ok(())
            }
        }
    }
}

fn unsupported(program: &Program, symbol: SymbolId, what: &str) -> Refusal {
    let name = program.symbol(symbol).name.escape_debug();
    let message = format!("the C back end cannot express {what}, in `{name}`");
    Refusal { message, remedy: "try another back end, with `-backend=llvm`", symbol, origin: Origin::NONE }
}
