//! Takes one function from VIR to bytes, and gives each stage its clock, its dump and its check.

use std::fmt::Write;
use std::sync::Mutex;
use std::time::Instant;

use vct_ir::config::Budget;
use vct_ir::support::fault;
use vct_ir::support::lock::locked;
use vct_ir::support::timing::{Stage, TimeReport, Usage};
use vct_ir::vir::{Body, Origin, print_body};
use vct_opt::internal::Frame;

use super::allocate::{self, check};
use super::assembler::{self, Assembler};
use super::code::print::Printer;
use super::code::{Allocated, Function, Register, RegisterSet, Role};
use super::compiled::Compiled;
use super::flow::Flow;
use super::layout::Layout;
use super::machine::Machine;
use super::subject::Subject;
use super::{legalise, select};
use crate::backend::output::Refusal;

/// Offsets in the frame have 32 bits, and an address may add to them.
const LARGEST_FRAME: u64 = (1 << 31) - (1 << 26);

/// What one thread reuses from function to function.
#[derive(Default)]
pub struct Worker {
    pub times: TimeReport,
    flow: Flow,
    frame: Frame,
    legaliser: legalise::Scratch,
    selector: select::Scratch,
    allocator: allocate::Scratch,
    assembler: Assembler,
    code: Function,
    allocated: Allocated,
    layout: Layout,
}

/// Keeps a worker from one small program to the next, since growing its tables would take longer than compiling.
#[derive(Default)]
pub struct SpareWorker(Mutex<Option<Box<Worker>>>);

impl SpareWorker {
    pub(super) fn take(&self) -> Box<Worker> {
        locked(&self.0).take().unwrap_or_default()
    }

    /// `rows` is the size of the program that it has worked on.
    pub(super) fn keep(&self, mut worker: Box<Worker>, rows: usize) {
        const MOST_ROWS: usize = 10_000;
        if rows <= MOST_ROWS {
            worker.times = TimeReport::default();
            worker.legaliser.leave_arena();
            *locked(&self.0) = Some(worker);
        }
    }
}

/// One function on its way through the stages.
struct Run<'a> {
    subject: Subject<'a>,
    times: &'a mut TimeReport,
    trace: &'a mut String,
}

impl Run<'_> {
    fn stage<T>(&mut self, stage: Stage, work: impl FnOnce() -> T) -> T {
        let Subject { program, config, symbol } = self.subject;
        let start = config.time_report().then(Instant::now);
        let result = fault::on_function(config, stage, program.symbol(symbol).name.as_str(), || stage.count(work));
        if let Some(start) = start {
            self.times.add(stage, Usage { time: start.elapsed(), ..Usage::default() });
        }
        result
    }

    /// Counts a stage's rows, and prints what it has left if that is asked for.
    fn review(&mut self, stage: Stage, [rows_in, rows_out]: [usize; 2], print: impl FnOnce(&mut String)) {
        let Subject { program, config, symbol } = self.subject;
        if config.time_report() {
            self.times.add(stage, Usage { rows_in, rows_out, ..Usage::default() });
        }
        if config.prints_after(stage) {
            _ = writeln!(self.trace, "after {}: @{}", stage.name(), program.symbol(symbol).name.escape_debug());
            print(self.trace);
            self.trace.push('\n');
        }
    }
}

impl Worker {
    /// `trace` gains the text of `-print-after`.
    pub fn compile(
        &mut self,
        subject: Subject,
        machine: &dyn Machine,
        original: &Body,
        trace: &mut String,
    ) -> Result<Compiled, Refusal> {
        let Worker { times, flow, frame, legaliser, selector, allocator, assembler, code, allocated, layout } = self;
        let (Subject { program, config, .. }, mut run) = (subject, Run { subject, times, trace });
        code.clear();
        let (body, signature) = run.stage(Stage::Legalise, || legaliser.legalise(subject, machine, original, code))?;
        run.review(Stage::Legalise, [original.row_count(), body.row_count()], |out| {
            print_legal(subject, code, body, out)
        });

        run.stage(Stage::Select, || {
            flow.analyse(program, original);
            frame.reset(original);
            // A debugger shows each variable throughout its block.
            frame.share(program, original, |slot| slot.slot_local().is_none());
            select::select(subject, select::Input { body, signature, flow, frame }, machine, selector, code);
        });
        let spelling = machine;
        run.review(Stage::Select, [body.row_count(), code.rows.len()], |out| {
            Printer { program, code, spelling }.selected(out)
        });

        if !legaliser.sources.is_empty() {
            let rows = code.sources.rows_mut().iter_mut();
            rows.for_each(|row| *row = row.some().map_or(*row, |row| legaliser.sources[row]));
        }

        let settings = allocate::Settings {
            file: machine.registers(subject, code),
            range_budget: config.budget(Budget::LiveRanges) as usize,
            keeps_origins: !code.sources.is_empty(),
        };
        let refusal = |message, remedy| Refusal { message, remedy, symbol: subject.symbol, origin: Origin::NONE };
        if let Some(register) = pinned_among(code, settings.file.reserved) {
            let message =
                format!("this function needs the register `{}`, which is reserved", machine.register(register));
            return Err(refusal(message, "reserve a register that takes no argument"));
        }
        run.stage(Stage::Allocate, || allocate::allocate(code, settings, allocator, allocated));
        run.review(Stage::Allocate, [code.rows.len(), allocated.rows.len()], |out| {
            Printer { program, code, spelling }.allocated(allocated, code.blocks.ids(), out)
        });
        if config.verify_each() {
            run.stage(Stage::Verify, || {
                let checked = check::check(code, allocated, settings.file);
                checked.unwrap_or_else(|fault| panic!("the registers are wrongly allocated: {fault}"))
            });
        }

        run.stage(Stage::Place, || {
            layout.arrange(subject, code, allocated, |code, layout| machine.needs_frame_at_entry(subject, code, layout))
        });
        run.review(Stage::Place, [0; 2], |out| {
            Printer { program, code, spelling }.allocated(allocated, layout.order.iter().copied(), out)
        });
        if layout.objects_size + code.needs.outgoing_size + code.needs.outgoing_align > LARGEST_FRAME {
            let message = "the frame of this function has nearly 2 GiB or more".to_owned();
            return Err(refusal(message, "put its largest variables on the heap, or use `-backend=c`"));
        }

        let compiled = run.stage(Stage::Encode, || {
            let mut assemble = |is_large| {
                let input = assembler::Input { subject, code, allocated, layout, is_large };
                assembler.assemble(input, &mut *machine.encoder(input))
            };
            Some(assemble(false)).filter(|it| it.bytes.len() < machine.reach().near).unwrap_or_else(|| assemble(true))
        });
        if compiled.bytes.len() >= machine.reach().far {
            let message = format!("this function has {} MiB of code or more", machine.reach().far >> 20);
            return Err(refusal(message, "split it into smaller ones"));
        }
        run.review(Stage::Encode, [allocated.rows.len(), 0], |_| {});
        Ok(compiled)
    }
}

/// One of `registers` that some row cannot do without. What a callee overwrites is its own affair.
fn pinned_among(code: &Function, registers: RegisterSet) -> Option<Register> {
    let rows = if registers.is_empty() { &[][..] } else { code.rows.rows() };
    rows.iter().find_map(|row| {
        let pins = row.pins()?;
        let operands = code.pinned_inputs(pins).iter().chain(code.pinned_results(pins));
        let clobbers = if row.role == Role::Call { RegisterSet::EMPTY } else { code.pins[pins].clobbers };
        (operands.fold(clobbers, |all, &(_, register)| all | register) & registers).lowest()
    })
}

/// The helpers are printed as the symbols that they stand for.
fn print_legal(subject: Subject, code: &Function, body: &Body, out: &mut String) {
    let (program, mut text) = (subject.program, Vec::new());
    let helpers = code.helpers.rows().iter().map(|helper| {
        let mut symbol = program.symbol(subject.symbol).clone();
        symbol.name.set(&format!("{helper:?}"));
        symbol
    });
    let extended: Option<Vec<_>> =
        (!code.helpers.is_empty()).then(|| program.symbols.iter().cloned().chain(helpers).collect());
    let symbols = extended.as_deref().unwrap_or(&program.symbols);
    print_body(symbols, &program.pools, body, &mut text).expect("a vector takes any text");
    *out += &String::from_utf8_lossy(&text);
}
