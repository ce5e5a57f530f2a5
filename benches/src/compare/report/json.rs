//! The results for other programs to read.

use serde_json::{Value, json};
use vct_fixtures::corpus::Group;

use crate::measure::Measure;
use crate::table::{self, Row, Table};
use crate::target::{self, Verdict};

pub fn of(table: &Table) -> Value {
    json!({
        "clock": table.clock,
        "vct_flags": table.vct_flags,
        "measures": table.measures().map(|measure| of_measure(table, measure)).collect::<Value>(),
        "targets": target::verdicts(table).iter().map(of_verdict).collect::<Value>(),
    })
}

fn of_measure(table: &Table, measure: Measure) -> Value {
    let row = |row: &Row| json!({ "name": row.name, "group": row.group.map(Group::name), "figures": row.comparison });
    let mean = |(group, rows): (Group, Vec<&Row>)| {
        let figures = table::mean(&rows);
        json!({ "group": group.name(), "programs": rows.len(), "figures": figures })
    };
    json!({
        "name": measure.name(),
        "description": measure.description(),
        "unit": measure.unit(),
        "peer": measure.peer(),
        "rows": table.rows_of(measure).map(row).collect::<Value>(),
        "means": table.groups(measure).into_iter().map(mean).collect::<Value>(),
    })
}

fn of_verdict(verdict: &Verdict) -> Value {
    json!({
        "measure": verdict.measure.name(),
        "subject": verdict.subject,
        "ratio": verdict.ratio,
        "target": verdict.bound.to_string(),
        "met": verdict.is_met(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_are_in_the_unit_that_is_named() {
        let report = of(&Table::of(&[(Measure::TextSize, "lua", 3000.0, 2000.0)]));
        let measure = &report["measures"][0];
        assert_eq!((&measure["name"], &measure["unit"]), (&json!("text-size"), &json!("bytes")));
        let figures = json!({ "ours": 3000.0, "peer": 2000.0, "ratio": 1.5, "noise": null });
        assert_eq!(measure["rows"], json!([{ "name": "lua", "group": "corpus", "figures": figures }]));
        assert_eq!(report["targets"][0]["met"], false);
    }
}
