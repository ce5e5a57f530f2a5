//! Declares the areas of a function's frame, and has a large frame probed.
//!
//! Scopes in C follow control flow and not lifetimes, so slots that share an area share one C variable.

use vct_ir::config::Level;
use vct_ir::target::Target;
use vct_ir::vir::source_types::TypeId;
use vct_ir::vir::{Row, StackProbes, Value};
use vct_opt::internal::{SMALLEST_SHARED_FRAME, hidden_bytes, may_pass_guard, slot_bytes};

use super::function::Function;
use super::literals::Quoted;
use super::types::indirect_result;
use crate::backend::text::Buffer;
use crate::put;

/// The prelude has these macros only if a frame is large, and only an optimiser makes a small one so.
const ASKS_FOR_PROBES: &str = "#if (defined __OPTIMIZE__ || defined PROBED || defined TOUCH_FRAME) && !defined __clang__\n\
    #pragma GCC optimize(\"stack-clash-protection\")\n#endif\n";

/// Defines the macros that probe.
pub(super) fn define_probes(target: Target, out: &mut Buffer) {
    for (name, code) in StackProbes::of(target).iter().flat_map(|it| [("NEW", it.new_pages), ("OWN", it.own_pages)]) {
        let code = code.replace("%r", "%%r").replace("; ", "\n");
        put!(out, "#define TOUCH_", name, "_PAGES ", Quoted(code.as_bytes()), "\n");
    }
    put!(out, include_str!("stack.h"), StackProbes::of(target).map(|_| ASKS_FOR_PROBES));
}

/// Whether a slot cannot be a plain C variable, even for a debugger, because aligning the frame could skip a guard page.
pub(super) fn aligns_past_guard(slot: Row) -> bool {
    may_pass_guard(slot.slot_align())
}

impl Function<'_> {
    /// Returns whether the part of the frame that the prologue makes may pass a guard page.
    pub(super) fn lay_out_frame(&mut self) -> bool {
        let (body, program, frame) = (self.body, self.module.program, &mut self.scratch.frame);
        // The debugger knows a source variable as a C variable of its own.
        let is_anonymous = |row: Row| row.slot_local().is_none();
        frame.reset(body);
        if self.module.level == Level::O0 || slot_bytes(body) >= SMALLEST_SHARED_FRAME {
            frame.share(program, body, is_anonymous);
        }
        let result = indirect_result(self.signature).map_or(0, |result| result.size.into());
        let hidden = hidden_bytes(body, &program.pools, self.module.level);
        may_pass_guard(frame.plan_probes(body, is_anonymous) + result + hidden)
    }

    /// The source's type, if a slot is declared with that.
    pub(super) fn type_of_area(&self, slot: Value) -> Option<TypeId> {
        let (ty, records) = (self.pointee(slot).some()?, &self.module.records);
        let area = self.scratch.frame.area_of(slot);
        let fits = records.size(ty) == u64::from(area.size) && (1..=area.align).contains(&records.align(ty));
        (fits && !area.is_shared && !area.needs_probes).then_some(ty)
    }

    pub(super) fn declare_area(&mut self, slot: Value) {
        let area = self.scratch.frame.area_of(slot);
        if area.owner != slot || self.described.name_of_slot(slot).is_some() {
            return;
        }
        self.start_line(Value::NONE);
        if area.needs_probes {
            self.out.put("LARGE_AREA(");
            self.area(slot);
            put!(self.out, ", ", area.size, "ull, ", area.align, ")");
        } else if let Some(ty) = self.type_of_area(slot) {
            if area.align > self.module.records.align(ty) {
                put!(self.out, "_Alignas(", area.align, ") ");
            }
            self.module.records.declare(ty, self.scratch.spellings.area(slot), self.out);
            self.out.byte(b';');
        } else {
            put!(self.out, "_Alignas(", area.align, ") char ");
            self.area(slot);
            put!(self.out, "[", area.size, "];");
        }
    }
}
