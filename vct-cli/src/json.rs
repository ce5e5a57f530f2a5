//! Diagnostics as JSON, for `-fdiagnostics-format=json`. `docs/diagnostics.md` gives the shape, which only grows.

use serde_json::{Value, json};
use vct_codegen::diag::{Diagnostic, Location, Severity};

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
