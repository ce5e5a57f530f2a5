//! The names of `-march=` and `-mcpu=`, and the one extension that the back end uses.

use vct_ir::target::features::Features;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Atomics {
    /// Loops of an exclusive load and store.
    Exclusive,
    /// The Large System Extensions of Armv8.1, which have an instruction for most updates.
    Lse,
}

/// As gcc's manual lists them, under "AArch64 Options".
const ARCHITECTURES: [(&str, Atomics); 2] = [
    ("armv8-a", Atomics::Exclusive),
    (
        "armv8.1-a armv8.2-a armv8.3-a armv8.4-a armv8.5-a armv8.6-a armv8.7-a armv8.8-a armv8.9-a armv8-r armv9-a \
         armv9.1-a armv9.2-a armv9.3-a armv9.4-a armv9.5-a",
        Atomics::Lse,
    ),
];
const PROCESSORS: [(&str, Atomics); 2] = [
    (
        "generic cortex-a34 cortex-a35 cortex-a53 cortex-a57 cortex-a72 cortex-a73 thunderx xgene1 emag falkor exynos-m1",
        Atomics::Exclusive,
    ),
    (
        "cortex-a55 cortex-a65 cortex-a75 cortex-a76 cortex-a77 cortex-a78 cortex-a78c cortex-a510 cortex-a520 \
         cortex-a710 cortex-a715 cortex-a720 cortex-a725 cortex-x1 cortex-x2 cortex-x3 cortex-x4 cortex-x925 neoverse-e1 \
         neoverse-n1 neoverse-n2 neoverse-n3 neoverse-v1 neoverse-v2 neoverse-v3 ampere1 ampere1a ampere1b a64fx tsv110 \
         thunderx2t99 thunderx3t110 carmel grace cobalt-100",
        Atomics::Lse,
    ),
];
/// What may follow a name and a `+`, with or without `no`, and makes no difference here.
const UNUSED_EXTENSIONS: &str = "aes bf16 crc crypto dotprod f32mm f64mm flagm fp16 fp16fml i8mm ls64 memtag mops pauth \
    predres profile rcpc rdma rng sb sha2 sha3 sm4 ssbs sve sve2 sve2-aes sve2-bitperm sve2-sha3 sve2-sm4 tme";

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|known| known == name)
}

impl Atomics {
    /// There is none if a name is not in the tables. Beside an architecture, a processor only tunes.
    pub fn of_processor(architecture: Option<&str>, cpu: Option<&str>) -> Option<Atomics> {
        let tuning = cpu.map_or(Some(Atomics::Exclusive), |name| Atomics::named(&PROCESSORS, name))?;
        architecture.map_or(Some(tuning), |name| Atomics::named(&ARCHITECTURES, name))
    }

    fn named(table: &[(&str, Atomics)], text: &str) -> Option<Atomics> {
        let mut words = text.split('+');
        let plain = match words.next()? {
            "native" => Atomics::of_host()?,
            name => table.iter().find(|(names, _)| is_among(names, name))?.1,
        };
        words.try_fold(plain, |so_far, word| match word {
            "lse" => Some(Atomics::Lse),
            "nolse" => Some(Atomics::Exclusive),
            "fp" | "simd" => Some(so_far),
            _ => is_among(UNUSED_EXTENSIONS, word.strip_prefix("no").unwrap_or(word)).then_some(so_far),
        })
    }

    #[cfg(target_arch = "aarch64")]
    fn of_host() -> Option<Atomics> {
        Some(if std::arch::is_aarch64_feature_detected!("lse") { Atomics::Lse } else { Atomics::Exclusive })
    }

    #[cfg(not(target_arch = "aarch64"))]
    fn of_host() -> Option<Atomics> {
        None
    }

    /// What a function has that states these features.
    pub fn with(self, features: &Features) -> Atomics {
        let implies_lse = |name: &str| name == "lse" || name.starts_with("v8.") || name.starts_with("v9");
        if features.removed().any(|feature| feature.name() == "lse") {
            Atomics::Exclusive
        } else if features.added().any(|feature| implies_lse(feature.name())) {
            Atomics::Lse
        } else {
            self
        }
    }
}
