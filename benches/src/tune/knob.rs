//! What can be varied. `vct` is asked, so the names and the defaults are those of the binary that is tuned.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use vct_fixtures::process::Run;

/// A pass or a budget, with a flag for each setting to try.
#[derive(Debug)]
pub struct Knob {
    name: String,
    pub settings: Vec<String>,
}

impl Knob {
    fn switch(name: &str, is_on: bool) -> Self {
        Self { name: name.into(), settings: vec![format!("-f{}{name}", if is_on { "no-" } else { "" })] }
    }

    fn budget(name: &str, present: u64, values: &[u64]) -> Self {
        let others = values.iter().filter(|&&value| value != present);
        Self { name: name.into(), settings: others.map(|value| format!("-f{name}={value}")).collect() }
    }

    fn around(name: &str, present: u64) -> Self {
        Self::budget(name, present, &[present / 2, present.saturating_mul(2).max(1)])
    }
}

/// Every pass and budget, with its state under the base flags.
pub struct Catalogue {
    passes: Vec<(String, bool)>,
    budgets: Vec<(String, u64)>,
}

impl Catalogue {
    pub fn of(vct: &Path, base_flags: &[String]) -> Result<Self> {
        let ask =
            |query| -> Result<String> { Ok(String::from_utf8(Command::new(vct).args(base_flags).arg(query).read()?)?) };
        Self::parse(&ask("-print-passes")?, &ask("-print-budgets")?)
    }

    fn parse(passes: &str, budgets: &str) -> Result<Self> {
        let is_on = |state: &str| ["on", "off"].contains(&state).then_some(state == "on");
        Ok(Self { passes: listing(passes, is_on)?, budgets: listing(budgets, |value| value.parse().ok())? })
    }

    /// The knobs that the arguments of `--vary` stand for. Of two for one knob the later wins.
    pub fn select(&self, requests: &[String]) -> Result<Vec<Knob>> {
        let mut chosen: Vec<Knob> = Vec::new();
        for request in requests {
            let knobs = self.knobs_for(request).with_context(|| format!("cannot vary `{request}`"))?;
            chosen.retain(|earlier| knobs.iter().all(|knob| knob.name != earlier.name));
            chosen.extend(knobs);
        }
        Ok(chosen)
    }

    fn knobs_for(&self, request: &str) -> Result<Vec<Knob>> {
        let (name, values) = request.split_once('=').map_or((request, None), |(name, values)| (name, Some(values)));
        let passes = self.passes.iter().filter(|(pass, _)| pass == name || name == "passes");
        let mut budgets = self.budgets.iter().filter(|(budget, _)| budget == name || name == "budgets");
        let defaults: Vec<_> = passes
            .map(|(pass, is_on)| Knob::switch(pass, *is_on))
            .chain(budgets.clone().map(|(budget, present)| Knob::around(budget, *present)))
            .collect();
        if defaults.is_empty() {
            bail!("it is no pass or budget\npasses: {}\nbudgets: {}", names(&self.passes), names(&self.budgets));
        }
        let Some(values) = values else { return Ok(defaults) };
        let &(_, present) = budgets.find(|(budget, _)| budget == name).context("only a single budget takes values")?;
        let number = |text: &str| text.parse().ok().with_context(|| format!("`{text}` is not a whole number"));
        let knob = Knob::budget(name, present, &values.split(',').map(number).collect::<Result<Vec<_>>>()?);
        ensure!(!knob.settings.is_empty(), "it is {present} already");
        Ok(vec![knob])
    }
}

/// The first two words of each line.
fn listing<T>(text: &str, state: impl Fn(&str) -> Option<T>) -> Result<Vec<(String, T)>> {
    let entry = |line: &str| {
        let mut words = line.split_whitespace();
        Some((words.next()?.into(), state(words.next()?)?))
    };
    text.lines().map(|line| entry(line).with_context(|| format!("cannot read `{line}` of vct's list"))).collect()
}

fn names<T>(listing: &[(String, T)]) -> String {
    listing.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(requests: &[&str]) -> String {
        let catalogue = Catalogue::parse("licm on Hoists\ndse off Drops\n", "size 50 Bounds\ndepth 0 Too\n").unwrap();
        match catalogue.select(&requests.iter().map(ToString::to_string).collect::<Vec<_>>()) {
            Ok(knobs) => knobs.iter().map(|knob| knob.settings.join(" ")).collect::<Vec<_>>().join("; "),
            Err(error) => format!("{error:#}"),
        }
    }

    #[test]
    fn settings_differ_from_the_base() {
        assert_eq!(settings(&["passes"]), "-fno-licm; -fdse");
        assert_eq!(settings(&["budgets"]), "-fsize=25 -fsize=100; -fdepth=1");
        assert_eq!(settings(&["budgets", "size=10,50,90"]), "-fdepth=1; -fsize=10 -fsize=90");
    }

    #[test]
    fn a_bad_request_says_what_is_wrong() {
        assert!(settings(&["lcm"]).ends_with("it is no pass or budget\npasses: licm, dse\nbudgets: size, depth"));
        assert_eq!(settings(&["licm=1"]), "cannot vary `licm=1`: only a single budget takes values");
        assert_eq!(settings(&["size=1,x"]), "cannot vary `size=1,x`: `x` is not a whole number");
        assert_eq!(settings(&["size=50"]), "cannot vary `size=50`: it is 50 already");
    }
}
