//! The results of a run, apart from how they are shown.

use vct_benches::comparison::Comparison;
use vct_benches::sample::Clock;
use vct_fixtures::corpus::Group;

use crate::measure::Measure;

/// One measure of one program.
#[derive(Debug)]
pub struct Row {
    pub measure: Measure,
    pub name: String,
    /// None for a measure that has programs of its own.
    pub group: Option<Group>,
    pub comparison: Comparison,
}

/// The results of a measure that has programs of its own, by name.
pub type OwnRows = Vec<(String, Comparison)>;

/// The name of such a row that is the geometric mean of the others.
pub const MEAN: &str = "geomean";

/// Everything that one run measured.
#[derive(Debug)]
pub struct Table {
    pub clock: Clock,
    pub vct_flags: Vec<String>,
    pub rows: Vec<Row>,
}

/// A row as reports list it.
pub struct Line {
    pub label: String,
    pub is_mean: bool,
    pub comparison: Comparison,
}

impl Table {
    pub fn add_own(&mut self, measure: Measure, rows: OwnRows) {
        self.rows.extend(rows.into_iter().map(|(name, comparison)| Row { measure, name, group: None, comparison }));
    }

    /// The measures that have results.
    pub fn measures(&self) -> impl Iterator<Item = Measure> {
        Measure::ALL.iter().copied().filter(|&measure| self.rows_of(measure).next().is_some())
    }

    pub fn rows_of(&self, measure: Measure) -> impl Iterator<Item = &Row> {
        self.rows.iter().filter(move |row| row.measure == measure)
    }

    /// The rows of a measure, for each group of programs that has any. Groups are never averaged together.
    pub fn groups(&self, measure: Measure) -> Vec<(Group, Vec<&Row>)> {
        let rows_in = |group| self.rows_of(measure).filter(|row| row.group == Some(group)).collect::<Vec<_>>();
        Group::ALL.into_iter().map(|group| (group, rows_in(group))).filter(|(_, rows)| !rows.is_empty()).collect()
    }

    /// The rows of a measure, with each group's mean after it.
    pub fn lines(&self, measure: Measure) -> Vec<Line> {
        let line = |row: &Row| Line { label: row.name.clone(), is_mean: false, comparison: row.comparison };
        let mut lines: Vec<_> = self.rows_of(measure).filter(|row| row.group.is_none()).map(line).collect();
        for (group, rows) in self.groups(measure) {
            lines.extend(rows.iter().copied().map(line));
            if rows.len() > 1 {
                let label = format!("geomean of {} ({})", rows.len(), group.name());
                lines.push(Line { label, is_mean: true, comparison: mean(&rows) });
            }
        }
        lines
    }
}

pub fn mean(rows: &[&Row]) -> Comparison {
    Comparison::mean(rows.iter().map(|row| row.comparison))
}

/// The name of a group, and how much of it `rows` cover if that is not all.
pub fn coverage(group: Group, rows: &[&Row]) -> String {
    match group.programs().count() {
        whole if whole == rows.len() => group.name().into(),
        whole => format!("{}, {} of {whole}", group.name(), rows.len()),
    }
}

#[cfg(test)]
impl Table {
    /// A table of exact figures, each ours and then the peer's.
    pub fn of(figures: &[(Measure, &str, f64, f64)]) -> Self {
        let row = |&(measure, name, ours, peer): &(Measure, &str, f64, f64)| {
            let group = vct_fixtures::corpus::select(&[name.into()]).ok().map(|programs| programs[0].group);
            Row { measure, name: name.into(), group, comparison: Comparison::exact(ours, peer) }
        };
        Self { clock: Clock::Elapsed, vct_flags: Vec::new(), rows: figures.iter().map(row).collect() }
    }
}
