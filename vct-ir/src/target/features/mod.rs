//! The processor features that a function may state, as a set. Text such as `+avx,-fma` is read into it once.

mod extensions;
mod names;

use std::{array, fmt};

pub use self::extensions::Extensions;
use crate::target::{Architecture, Target};

/// A general register of AArch64 that no generated code touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ReservedRegister(u8);

impl ReservedRegister {
    /// Reads `x18`. The others have a fixed use in calls or in frames.
    pub fn from_name(name: &str) -> Option<ReservedRegister> {
        let number = name.strip_prefix('x')?.parse().ok()?;
        matches!(number, 1..=7 | 9..=15 | 18 | 20..=28).then_some(ReservedRegister(number))
    }

    /// The one that a C compiler's flag such as `-ffixed-x18` reserves.
    pub fn from_flag(flag: &str) -> Option<ReservedRegister> {
        ReservedRegister::from_name(flag.strip_prefix("-ffixed-")?)
    }

    pub fn number(self) -> u8 {
        self.0
    }
}

/// One feature of one architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Feature {
    architecture: Architecture,
    number: u8,
}

impl Feature {
    pub const AVX512F: Feature = Feature::known(Architecture::X86_64, "avx512f");
    pub const AVX512FP16: Feature = Feature::known(Architecture::X86_64, "avx512fp16");
    pub const LSE2: Feature = Feature::known(Architecture::Aarch64, "lse2");
    pub const V8_4A: Feature = Feature::known(Architecture::Aarch64, "v8.4a");
    pub const V9A: Feature = Feature::known(Architecture::Aarch64, "v9a");

    /// For constants, where a name that is not in the table fails to compile.
    const fn known(architecture: Architecture, name: &str) -> Feature {
        let mut number = 0;
        while !names::of(architecture).all[number as usize].eq_ignore_ascii_case(name) {
            number += 1;
        }
        Feature { architecture, number }
    }

    fn named(architecture: Architecture, name: &str) -> Option<Feature> {
        let number = names::of(architecture).all.binary_search(&name).ok()?;
        Some(Feature { architecture, number: number as u8 })
    }

    /// As LLVM spells it.
    pub fn name(self) -> &'static str {
        names::of(self.architecture).all[usize::from(self.number)]
    }

    /// Whether a function has it without stating it.
    pub fn is_usual(self) -> bool {
        names::of(self.architecture).usual.contains(&self.name())
    }

    pub fn reserved_register(self) -> Option<ReservedRegister> {
        ReservedRegister::from_name(self.name().strip_prefix("reserve-")?)
    }
}

/// What one entry of a list such as `+avx,-fma` means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    Adds(Feature),
    Removes(Feature),
    /// It removes a feature that libVCT never uses.
    Idle,
}

impl Entry {
    /// `None` for what is unknown on `target`, or cannot be honoured there.
    pub fn read(entry: &str, target: Target) -> Option<Entry> {
        let architecture = target.architecture();
        match entry.split_at_checked(1)? {
            ("+", name) => Feature::named(architecture, name).map(Entry::Adds),
            ("-", name) if names::of(architecture).indispensable.contains(&name) => None,
            ("-", name) => Some(Feature::named(architecture, name).map_or(Entry::Idle, Entry::Removes)),
            _ => None,
        }
    }
}

/// A bit for each number that a feature can have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Bits([u64; 4]);

impl Bits {
    fn has(self, number: u8) -> bool {
        self.0[usize::from(number / 64)] >> (number % 64) & 1 == 1
    }

    fn set(&mut self, number: u8, is_on: bool) {
        let (word, bit) = (&mut self.0[usize::from(number / 64)], number % 64);
        *word = *word & !(1 << bit) | u64::from(is_on) << bit;
    }

    fn union(self, other: Bits) -> Bits {
        Bits(array::from_fn(|index| self.0[index] | other.0[index]))
    }

    fn numbers(mut self) -> impl Iterator<Item = u8> {
        std::iter::from_fn(move || {
            let index = self.0.iter().position(|&word| word != 0)?;
            let number = index as u8 * 64 + self.0[index].trailing_zeros() as u8;
            self.set(number, false);
            Some(number)
        })
    }
}

/// How a function's features differ from those of the processor that the whole build is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Features {
    architecture: Architecture,
    added: Bits,
    removed: Bits,
}

impl Features {
    pub fn none(target: Target) -> Features {
        Features { architecture: target.architecture(), added: Bits::default(), removed: Bits::default() }
    }

    /// Leaves out the features of other processors, so that one module may state them for several targets.
    pub fn read(list: &str, target: Target) -> Features {
        let mut features = Features::none(target);
        for entry in list.split_terminator(',').filter_map(|entry| Entry::read(entry, target)) {
            match entry {
                Entry::Adds(feature) => features.set(feature, true),
                Entry::Removes(feature) => features.set(feature, false),
                Entry::Idle => {}
            }
        }
        features
    }

    pub fn add(&mut self, feature: Feature) {
        self.set(feature, true);
    }

    fn set(&mut self, feature: Feature, is_added: bool) {
        assert_eq!(feature.architecture, self.architecture, "a feature of another processor");
        self.added.set(feature.number, is_added);
        self.removed.set(feature.number, !is_added);
    }

    pub fn is_empty(&self) -> bool {
        self.added.union(self.removed) == Bits::default()
    }

    /// Whether it is stated. One that another only implies is not.
    pub fn has(&self, feature: Feature) -> bool {
        feature.architecture == self.architecture && self.added.has(feature.number)
    }

    /// Whether code that states `other` may become part of a function that states these.
    pub fn covers(&self, other: &Features) -> bool {
        self.added.union(other.added) == self.added && self.removed.union(other.removed) == self.removed
    }

    /// In order of name.
    pub fn added(&self) -> impl Iterator<Item = Feature> + use<> {
        self.members(self.added)
    }

    /// In order of name.
    pub fn removed(&self) -> impl Iterator<Item = Feature> + use<> {
        self.members(self.removed)
    }

    fn members(&self, bits: Bits) -> impl Iterator<Item = Feature> + use<> {
        let architecture = self.architecture;
        bits.numbers().map(move |number| Feature { architecture, number })
    }
}

/// As LLVM and the trait spell it. LLVM removes whatever needs a removed feature too, so the added ones come last.
impl fmt::Display for Features {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let removed = self.members(self.removed).map(|feature| ("-", feature));
        for (index, (sign, feature)) in removed.chain(self.added().map(|feature| ("+", feature))).enumerate() {
            [if index > 0 { "," } else { "" }, sign, feature.name()]
                .iter()
                .try_for_each(|part| formatter.write_str(part))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_is_read_and_written_back() {
        for &target in Target::ALL {
            let list: Vec<_> = names::of(target.architecture()).all.iter().map(|name| format!("+{name}")).collect();
            assert_eq!(Features::read(&list.join(","), target).to_string(), list.join(","));
        }
    }

    #[test]
    fn the_last_entry_wins_and_other_processors_are_left_out() {
        let read = |list| Features::read(list, Target::X86_64Linux);
        assert_eq!(read("+fma,+sve,-avx2,+avx2,-fma,+aes").to_string(), "-fma,+aes,+avx2");
        assert!(read("+avx,+bmi").covers(&read("+bmi,+sve")));
        assert!(!read("+avx").covers(&read("+bmi")) && !read("+avx").covers(&read("-fma")));
    }
}
