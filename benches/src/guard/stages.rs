//! Splits a compilation's instructions among its stages, from the calls in callgrind's profile.
//!
//! The compiler runs each stage beneath a function of its own in a module named `counted`, which is never inlined. A
//! stage's instructions are those of that function and of all that it calls, less those of the stages inside it.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

const MARK: &str = "::counted::";

/// The instructions outside every stage: starting, scheduling and freeing.
const REST: &str = "rest";

/// The native back end's stages run inside this one, whose own work is then the object.
const EMIT: &str = "emit";
const INSIDE_EMIT: [&str; 5] = ["legalise", "select", "allocate", "place", "encode"];

/// They keep the profile in the plain form that [`split`] reads.
pub const CALLGRIND_FLAGS: [&str; 4] =
    ["--tool=callgrind", "--compress-strings=no", "--compress-pos=no", "--dump-line=no"];

fn stage_of(function: &str) -> Option<&str> {
    let rest = function.split_once(MARK)?.1;
    rest.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .next()
        .filter(|_| !rest.contains("{{closure}}"))
}

pub fn split(profile: &str) -> Result<BTreeMap<String, u64>> {
    let (mut stages, mut total) = (BTreeMap::<String, u64>::new(), None);
    let (mut lines, mut callee) = (profile.lines(), None);
    while let Some(line) = lines.next() {
        match line.split_once(['=', ':']) {
            Some(("cfn", function)) => callee = stage_of(function),
            Some(("calls", _)) => {
                let cost = lines.next().and_then(|line| line.split(' ').nth(1)).context("a call has no cost")?;
                if let Some(stage) = callee {
                    *stages.entry(stage.to_lowercase()).or_default() += cost.parse::<u64>()?;
                }
            }
            Some(("summary", count)) => total = Some(count.trim().parse::<u64>()?),
            _ => {}
        }
    }
    ensure!(!stages.is_empty(), "the profile shows no stage");
    let inner: u64 = INSIDE_EMIT.iter().filter_map(|&stage| stages.get(stage)).sum();
    if let Some(emit) = stages.get_mut(EMIT) {
        *emit = emit.checked_sub(inner).context("the native stages run outside `emit`")?;
    }
    let rest = total.context("the profile has no summary")?.checked_sub(stages.values().sum());
    stages.insert(REST.to_owned(), rest.context("one stage runs inside another, so it is counted twice")?);
    Ok(stages)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stage_has_the_cost_of_all_its_calls() {
        let profile = "summary: 1000\nfn=main\n0 5\ncfn=vct::counted::parse\ncalls=1 0\n0 300\ncfn=helper\ncalls=9 0\n0 90\n\
                       fn=helper\ncfn=vct::counted::Inline\ncalls=2 0\n0 40\ncfn=vct::counted::parse\ncalls=1 0\n0 20\n";
        let expected = [("inline", 40), ("parse", 320), ("rest", 640)].map(|(name, count)| (name.to_owned(), count));
        assert_eq!(split(profile).unwrap(), expected.into());
        assert!(split("summary: 10\n").is_err());
    }

    #[test]
    fn a_native_stage_is_not_counted_again_as_part_of_emit() {
        let profile = "summary: 1000\nfn=main\ncfn=vct::counted::emit\ncalls=1 0\n0 700\n\
                       fn=compile\ncfn=vct::counted::select\ncalls=2 0\n0 400\ncfn=vct::counted::encode\ncalls=2 0\n0 250\n";
        let expected = [("emit", 50), ("encode", 250), ("rest", 300), ("select", 400)];
        assert_eq!(split(profile).unwrap(), expected.map(|(name, count)| (name.to_owned(), count)).into());
    }
}
