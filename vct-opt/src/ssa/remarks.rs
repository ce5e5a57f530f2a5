//! What a pass says, under `-remarks`, about what it did and did not do.

use vct_ir::config::{Config, Pass};
use vct_ir::support::table::sort;
use vct_ir::vir::Origin;

use crate::ssa::analysis::Inlinings;

/// The remarks of the pass that is running.
pub struct Remarks {
    are_wanted: bool,
    made: Vec<(Origin, String)>,
}

impl Remarks {
    pub fn new(config: &Config) -> Remarks {
        Remarks { are_wanted: config.remarks(), made: Vec::new() }
    }

    #[inline]
    pub fn note(&mut self, origin: Origin, message: impl FnOnce() -> String) {
        if self.are_wanted {
            self.made.push((origin, message()));
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.made.is_empty()
    }

    /// Takes the remarks, each once and in order: a pass may work from the last row to the first, or meet a row twice.
    pub fn drain(&mut self, inlinings: &Inlinings) -> impl Iterator<Item = (Origin, String)> {
        self.made.iter_mut().for_each(|(origin, _)| *origin = inlinings.innermost(*origin));
        sort(&mut self.made);
        self.made.dedup();
        self.made.drain(..)
    }
}

/// One line, whatever the names in it hold.
pub fn remark(place: &str, pass: Pass, message: &str) -> String {
    let line = format!("{place}: remark: {}: {message}", pass.name());
    let escape = |letter: char| if letter.is_control() { letter.escape_debug().collect() } else { letter.to_string() };
    line.chars().map(escape).chain(["\n".to_owned()]).collect()
}
