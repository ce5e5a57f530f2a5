//! Diagnostics and the time report as JSON. `docs/diagnostics.md` gives the shape of a diagnostic, which only grows.

use serde_json::{Value, json};
use vct_codegen::diag::{Diagnostic, Location, Severity};
use vct_ir::support::timing::TimeReport;

pub(crate) fn diagnostic(diagnostic: &Diagnostic) -> Value {
    let notes = diagnostic.notes().iter().map(|note| located(json!({ "message": note.message() }), note.location()));
    let fields = json!({
        "severity": if diagnostic.severity() == Severity::Warning { "warning" } else { "error" },
        "code": diagnostic.code().id(),
        "name": diagnostic.code().name(),
        "message": diagnostic.message(),
        "remedy": diagnostic.remedy(),
        "notes": notes.collect::<Value>(),
    });
    located(fields, diagnostic.location())
}

fn located(mut fields: Value, location: Option<&Location>) -> Value {
    fields["file"] = json!(location.map(Location::file));
    fields["line"] = json!(location.map(Location::line));
    fields["column"] = json!(location.map(Location::column));
    fields
}

pub(crate) fn time_report(times: &TimeReport) -> Value {
    let stages = times.iter().map(|(stage, usage)| {
        json!({
            "name": stage.name(),
            "milliseconds": usage.time.as_micros() as f64 / 1e3,
            "rows_in": usage.rows_in,
            "rows_out": usage.rows_out,
            "arena_bytes": usage.arena_bytes,
        })
    });
    json!({ "stages": stages.collect::<Value>(), "peak_arena_bytes": times.peak_arena_bytes() })
}
