//! The results as one page that needs no other file and no network.

use std::fmt::{self, Display, Formatter};

use super::bars::Bars;
use super::markup::Escaped;
use super::trade_off::TradeOff;
use super::{NOISE_NOTE, caption, cells, headings};
use crate::table::Table;
use crate::target;

const HEAD: &str = r#"<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>libVCT benchmarks</title>
<style>
body { font: 15px/1.4 sans-serif; max-width: 720px; margin: 2em auto; padding: 0 1em; background: white; color: black; }
svg { max-width: 100%; height: auto; }
table { border-collapse: collapse; width: 100%; margin: 1em 0; font-variant-numeric: tabular-nums; }
th, td { padding: 0.2em 0.6em; border-bottom: 1px solid #ddd; text-align: right; }
th:first-child, td:first-child, .targets :is(th, td) { text-align: left; }
.mean, .missed { font-weight: bold; }
.missed { color: #b3261e; }
</style>
<h1>libVCT benchmarks</h1>"#;

pub struct Page<'a>(pub &'a Table);

impl Display for Page<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let table = self.0;
        writeln!(out, "{HEAD}\n<p>{NOISE_NOTE} A blue bar is in vct's favour.</p>")?;
        if !table.vct_flags.is_empty() {
            writeln!(out, "<p>vct also had the flags <code>{}</code>.</p>", Escaped(&table.vct_flags.join(" ")))?;
        }
        write_targets(out, table)?;
        if let Some(plot) = TradeOff::of(table) {
            write!(out, "{plot}")?;
        }
        for measure in table.measures() {
            let lines = table.lines(measure);
            writeln!(out, "<h2>{}</h2>\n<p>{}</p>", measure.name(), Escaped(&caption(table, measure)))?;
            writeln!(out, "{}<table>", Bars(measure, &lines))?;
            write_row(out, "", "th", [String::new()].into_iter().chain(headings(measure)))?;
            for line in lines {
                let class = if line.is_mean { "mean" } else { "" };
                write_row(out, class, "td", [line.label].into_iter().chain(cells(line.comparison, measure.unit())))?;
            }
            writeln!(out, "</table>")?;
        }
        writeln!(out, "</html>")
    }
}

fn write_targets(out: &mut Formatter, table: &Table) -> fmt::Result {
    let verdicts = target::verdicts(table);
    if verdicts.is_empty() {
        return Ok(());
    }
    writeln!(out, "<h2>Targets</h2>\n<table class=\"targets\">")?;
    write_row(out, "", "th", ["Measure", "Programs", "Result", "Target", ""].map(String::from))?;
    for verdict in verdicts {
        write_row(out, if verdict.is_met() { "" } else { "missed" }, "td", verdict.cells())?;
    }
    writeln!(out, "</table>")
}

fn write_row(out: &mut Formatter, class: &str, tag: &str, cells: impl IntoIterator<Item = String>) -> fmt::Result {
    write!(out, "<tr class=\"{class}\">")?;
    for cell in cells {
        write!(out, "<{tag}>{}</{tag}>", Escaped(&cell))?;
    }
    writeln!(out, "</tr>")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measure::Measure;

    #[test]
    fn flags_names_and_descriptions_cannot_become_markup() {
        let mut table = Table::of(&[(Measure::Embedding, "<b>", 1.0, 2.0)]);
        table.vct_flags.push("-DX=\"<script>&\"".into());
        let page = Page(&table).to_string();
        assert!(page.contains("-DX=&quot;&lt;script&gt;&amp;&quot;") && page.contains("default&lt;O2&gt;"));
        assert!(page.contains("&lt;b&gt;</text>") && page.contains("&lt;b&gt;</td>"));
    }
}
