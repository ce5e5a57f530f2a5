//! The size of machine code.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use vct_fixtures::process::Run;
use vct_fixtures::tool::Tool;

/// The bytes of `.text` in an object or executable.
pub fn of(file: &Path) -> Result<u64> {
    let listing = String::from_utf8(Tool::Size.command()?.args(["--format=sysv", "--radix=10"]).arg(file).read()?)?;
    total(&listing).with_context(|| format!("cannot measure {}", file.display()))
}

/// Until it is linked, cold code and start-up code are in sections such as `.text.unlikely`.
fn total(listing: &str) -> Result<u64> {
    let mut bytes = 0;
    for line in listing.lines() {
        if let [section, size, _address] = line.split_whitespace().collect::<Vec<_>>()[..]
            && (section == ".text" || section.starts_with(".text."))
        {
            bytes += size.parse::<u64>()?;
        }
    }
    ensure!(bytes > 0, "it has no code");
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_part_of_the_code_counts_and_nothing_else() {
        let listing = "a.o  :\nsection size addr\n.text 100 0\n.text.unlikely. 20 0\n.textual 4 0\nTotal 124\n";
        assert_eq!(total(listing).unwrap(), 120);
        assert!(total(".data 8 0\n").is_err());
    }
}
