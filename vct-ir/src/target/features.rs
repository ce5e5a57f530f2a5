//! The processor features that a function may state, under LLVM's names.
//!
//! Nearly all only permit instructions, so a back end that does not know one may ignore it. The rest of LLVM's features
//! demand something of the code, as `retpoline` and `strict-align` do. They are not listed here, and so are refused.

use crate::target::Target;

const X86_64_BASELINE: &str = "64bit cmov cx8 fxsr mmx sse sse2 x87";
const X86_64_PERMITS: &str = "3dnow 3dnowa adx aes amx-avx512 amx-bf16 amx-complex amx-fp16 amx-fp8 amx-int8 amx-movrs \
    amx-tf32 amx-tile amx-transpose avx avx10.1 avx10.1-256 avx10.1-512 avx10.2 avx10.2-256 avx10.2-512 avx2 avx512bf16 \
    avx512bitalg avx512bw avx512cd avx512dq avx512er avx512f avx512fp16 avx512ifma avx512pf avx512vbmi avx512vbmi2 \
    avx512vl avx512vnni avx512vp2intersect avx512vpopcntdq avxifma avxneconvert avxvnni avxvnniint16 avxvnniint8 bmi bmi2 \
    ccmp cf cldemote clflushopt clwb clzero cmpccxadd crc32 cx16 egpr enqcmd evex512 f16c fma fma4 fsgsbase gfni hreset \
    inline-asm-use-gpr32 invpcid kl lwp lzcnt movbe movdir64b movdiri movrs mwaitx ndd nf pclmul pconfig pku popcnt ppx \
    prefer-no-gather prefer-no-scatter prefetchi prefetchwt1 prfchw ptwrite push2pop2 raoint rdpid rdpru rdrnd rdseed rtm \
    sahf serialize sgx sha sha512 shstk sm3 sm4 sse3 sse4.1 sse4.2 sse4a ssse3 tbm tsxldtrk uintr usermsr vaes vpclmulqdq \
    vzeroupper waitpkg wbnoinvd widekl xop xsave xsavec xsaveopt xsaves zu";

/// Outlined atomics and function versions are ways to reach other instructions, and need nothing of a back end.
const AARCH64_BASELINE: &str = "fmv fp-armv8 neon outline-atomics v8a";
const AARCH64_PERMITS: &str = "aes altnzcv am amvs b16b16 bf16 brbe bti btie ccdp ccidx ccpp chk clrbhb cmh cmpbr complxnum \
    cpa crc crypto cssc d128 dit dotprod ecv ete f16f32dot f16f32mm f16mm f32mm f64mm f8f16mm f8f32mm faminmax fgt flagm \
    fp16fml fp8 fp8dot2 fp8dot4 fp8fma fpac fprcvt fptoint fullfp16 gcie gcs hbc hcx i8mm ite jsconv lor ls64 lscp lse \
    lse128 lse2 lsfe lsui lut mec mops mops-go mpam mpamv2 mte mtetc nmi nv occmo pan pan-rwv pauth pauth-lr pcdphint \
    perfmon poe2 pops predres prfm-slc-target rand ras rasv2 rcpc rcpc-immo rcpc3 rdm rme sb sel2 sha2 sha3 sm4 sme \
    sme-b16b16 sme-f16f16 sme-f64 sme-f64f64 sme-f8f16 sme-f8f32 sme-fa64 sme-i16i64 sme-i64 sme-lutv2 sme-mop4 sme-tmop \
    sme2 sme2p1 sme2p2 sme2p3 spe spe-eef specres2 specrestrict ssbs ssve-aes ssve-bitperm ssve-fexpa ssve-fp8dot2 \
    ssve-fp8dot4 ssve-fp8fma sve sve-aes sve-aes2 sve-b16b16 sve-b16mm sve-bfscale sve-bitperm sve-f16f32mm sve-sha3 \
    sve-sm4 sve2 sve2-aes sve2-bitperm sve2-sha3 sve2-sm4 sve2p1 sve2p2 sve2p3 tev the tlb-rmi tlbid tlbiw tme tracev8.4 \
    trbe uaops v8.1a v8.2a v8.3a v8.4a v8.5a v8.6a v8.7a v8.8a v8.9a v8r v9.1a v9.2a v9.3a v9.4a v9.5a v9.6a v9.7a v9a vh \
    wfxt xs zcm zcz";

/// A general register of AArch64 that no generated code touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ReservedRegister(u8);

impl ReservedRegister {
    /// Reads `x18`. The others have a fixed use in calls or in frames.
    pub fn from_name(name: &str) -> Option<ReservedRegister> {
        let number = name.strip_prefix('x')?.parse().ok()?;
        matches!(number, 1..=7 | 9..=15 | 18 | 20..=28).then_some(ReservedRegister(number))
    }

    pub fn number(self) -> u8 {
        self.0
    }
}

/// What one entry of a list such as `+avx,-fma` means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature<'a> {
    /// It holds of every function that does not state it.
    Usual,
    Permits(&'a str),
    Reserves(ReservedRegister),
}

impl<'a> Feature<'a> {
    /// `None` for what is unknown on `target`, or cannot be honoured there.
    pub fn read(entry: &'a str, target: Target) -> Option<Feature<'a>> {
        let (baseline, permits, indispensable): (_, _, &[&str]) = match target {
            Target::X86_64Linux => (X86_64_BASELINE, X86_64_PERMITS, &["64bit", "sse", "sse2", "x87"]),
            Target::Aarch64Linux => (AARCH64_BASELINE, AARCH64_PERMITS, &["fp-armv8", "neon"]),
        };
        let (sign, name) = entry.split_at_checked(1)?;
        let is_in = |list: &str| list.split(' ').any(|known| known == name);
        match sign {
            "-" => (!indispensable.contains(&name)).then_some(Feature::Usual),
            "+" if is_in(baseline) => Some(Feature::Usual),
            "+" if is_in(permits) => Some(Feature::Permits(name)),
            "+" if target == Target::Aarch64Linux => {
                ReservedRegister::from_name(name.strip_prefix("reserve-")?).map(Feature::Reserves)
            }
            _ => None,
        }
    }

    /// The entries of `list` that mean something on `target`.
    pub fn all_in(list: &'a str, target: Target) -> impl Iterator<Item = Feature<'a>> {
        list.split_terminator(',').filter_map(move |entry| Feature::read(entry, target))
    }
}
