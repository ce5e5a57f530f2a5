//! The extensions of x86-64 that libVCT can use, and the processors that have them.

use super::Features;

bitflags::bitflags! {
    /// Each level of the vector instructions holds the bits of those before it.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Extensions: u16 {
        const SSSE3 = 0b1;
        const SSE4_1 = 0b11;
        const SSE4_2 = 0b111;
        const AVX = 0b1111;
        const AVX2 = 0b1_1111;
        /// Its instructions are not used, but it changes how a vector of 64 bytes is passed.
        const AVX512 = 0b11_1111 | Self::FMA.bits();
        const FMA = 1 << 6 | Self::AVX.bits();
        const POPCNT = 1 << 7;
        const LZCNT = 1 << 8;
        const BMI1 = 1 << 9;
        const BMI2 = 1 << 10;
    }
}

/// The levels of the psABI.
const V2: Extensions = Extensions::SSE4_2.union(Extensions::POPCNT);
const BITS: Extensions = Extensions::LZCNT.union(Extensions::BMI1);
const V3: Extensions = V2.union(Extensions::AVX2).union(Extensions::FMA).union(BITS).union(Extensions::BMI2);
const V4: Extensions = V3.union(Extensions::AVX512);

/// As gcc's manual lists them under `-march=`.
const PROCESSORS: [(&str, Extensions); 11] = [
    ("x86-64 nocona k8 k8-sse3 opteron opteron-sse3 athlon64 athlon64-sse3 athlon-fx", Extensions::empty()),
    ("core2 bonnell atom", Extensions::SSSE3),
    ("amdfam10 barcelona", Extensions::POPCNT.union(Extensions::LZCNT)),
    ("btver1", Extensions::SSSE3.union(Extensions::POPCNT).union(Extensions::LZCNT)),
    ("x86-64-v2 nehalem corei7 westmere silvermont slm goldmont goldmont-plus tremont", V2),
    ("sandybridge corei7-avx ivybridge core-avx-i", V2.union(Extensions::AVX)),
    ("bdver1", V2.union(Extensions::AVX).union(Extensions::LZCNT)),
    ("btver2", V2.union(Extensions::AVX).union(BITS)),
    ("bdver2 bdver3", V2.union(Extensions::FMA).union(BITS)),
    (
        "x86-64-v3 haswell core-avx2 broadwell skylake alderlake raptorlake meteorlake gracemont arrowlake lunarlake \
         sierraforest grandridge bdver4 znver1 znver2 znver3",
        V3,
    ),
    (
        "x86-64-v4 skylake-avx512 cascadelake cooperlake cannonlake icelake-client icelake-server tigerlake rocketlake \
         sapphirerapids emeraldrapids graniterapids znver4 znver5",
        V4,
    ),
];

impl Extensions {
    /// For the names of `-march=` and `-mcpu=`. There are none if one is not in the table.
    pub fn of_processor(architecture: Option<&str>, cpu: Option<&str>) -> Option<Extensions> {
        let named = |name| match name {
            "native" => Extensions::of_host(),
            _ => PROCESSORS.iter().find(|(names, _)| names.split(' ').any(|it| it == name)).map(|&(_, has)| has),
        };
        let tuning = cpu.filter(|&name| name != "generic" || architecture.is_none());
        let [architecture, cpu] = [architecture, tuning].map(|name| name.map(named));
        cpu.is_none_or(|known| known.is_some()).then(|| architecture.or(cpu).unwrap_or(Some(Extensions::empty())))?
    }

    #[cfg(target_arch = "x86_64")]
    fn of_host() -> Option<Extensions> {
        macro_rules! detected {
            ($($name:tt)*) => { [$(($name, std::arch::is_x86_feature_detected!($name))),*] };
        }
        let all = detected!("ssse3" "sse4.1" "sse4.2" "avx" "avx2" "avx512f" "fma" "popcnt" "lzcnt" "bmi1" "bmi2");
        Some(all.into_iter().filter(|&(_, is_there)| is_there).map(|(name, _)| Extensions::implied_by(name)).collect())
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn of_host() -> Option<Extensions> {
        None
    }

    fn implied_by(feature: &str) -> Extensions {
        match feature {
            "ssse3" => Extensions::SSSE3,
            "sse4.1" => Extensions::SSE4_1,
            "sse4.2" => Extensions::SSE4_2,
            "avx" | "f16c" | "fma4" | "xop" | "vpclmulqdq" => Extensions::AVX,
            "avx2" | "avxvnni" | "avxifma" => Extensions::AVX2,
            "fma" => Extensions::FMA,
            "popcnt" => Extensions::POPCNT,
            "lzcnt" => Extensions::LZCNT,
            "bmi" | "bmi1" => Extensions::BMI1,
            "bmi2" => Extensions::BMI2,
            _ if feature.starts_with("avx512") || feature.starts_with("avx10") => Extensions::AVX512,
            _ => Extensions::empty(),
        }
    }

    /// What a function has that states these features. Removing one removes all that need it.
    pub fn with(self, features: &Features) -> Extensions {
        let mut left = self;
        for name in features.removed().map(|feature| feature.name()) {
            let removed = match name {
                "sse3" => Extensions::SSSE3,
                "avx512f" => Extensions::AVX512,
                "ssse3" | "sse4.1" | "sse4.2" | "avx" | "avx2" | "fma" | "popcnt" | "lzcnt" | "bmi" | "bmi2" => {
                    Extensions::implied_by(name)
                }
                _ => continue,
            };
            let all = <Extensions as bitflags::Flags>::FLAGS.iter().map(|flag| *flag.value());
            left = all.filter(|&one| left.contains(one) && !one.contains(removed)).collect();
        }
        features.added().map(|feature| Extensions::implied_by(feature.name())).fold(left, Extensions::union)
    }
}
