//! An embedder's allocator may return any bytes, and may fail at any time.

use std::alloc::{GlobalAlloc, Layout, System};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::SeqCst;
use std::{fs, io};

use vct_codegen::config::{Backend, Config, Level};
use vct_codegen::context::{ArenaAllocator, BumpAllocator, Context};
use vct_codegen::diag::{Code, Diagnostics};
use vct_codegen::driver::{Build, Product};
use vct_codegen::hir::{Module, Signature};
use vct_ir::support::arena::OutOfMemory;
use vct_ir::support::table::List;

static LIVE_BYTES: AtomicIsize = AtomicIsize::new(0);
static MOST_LIVE_BYTES: AtomicIsize = AtomicIsize::new(0);

struct Counting;

#[global_allocator]
static HEAP: Counting = Counting;

// SAFETY: it only forwards to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let earlier = LIVE_BYTES.fetch_add(layout.size() as isize, SeqCst);
        MOST_LIVE_BYTES.fetch_max(earlier + layout.size() as isize, SeqCst);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size() as isize, SeqCst);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(memory, layout) }
    }
}

/// Poisons its memory, and fails when the countdown that all of a context's arenas share passes zero.
struct Unkind {
    memory: BumpAllocator,
    countdown: Arc<AtomicIsize>,
}

// SAFETY: the memory is `BumpAllocator`'s.
unsafe impl ArenaAllocator for Unkind {
    fn allocate(&mut self, size: usize, alignment: usize) -> Option<NonNull<u8>> {
        if self.countdown.fetch_sub(1, SeqCst) == 0 {
            return None;
        }
        // SAFETY: these bytes have just been allocated.
        self.memory.allocate(size, alignment).inspect(|memory| unsafe { memory.write_bytes(0xa5, size) })
    }

    fn reset(&mut self) {
        self.memory.reset();
    }

    fn destroy(&mut self) {
        self.memory.destroy();
    }
}

/// Goes straight to the system, so that its memory is not counted as the heap's.
#[derive(Default)]
struct Uncounted(Vec<(usize, Layout)>);

// SAFETY: each block is the system's, and is freed only by `reset`.
unsafe impl ArenaAllocator for Uncounted {
    fn allocate(&mut self, size: usize, alignment: usize) -> Option<NonNull<u8>> {
        let layout = Layout::from_size_align(size, alignment).ok()?;
        // SAFETY: an arena never asks for nothing.
        let block = NonNull::new(unsafe { System.alloc(layout) })?;
        self.0.push((block.as_ptr().expose_provenance(), layout));
        Some(block)
    }

    fn reset(&mut self) {
        for (address, layout) in self.0.drain(..) {
            // SAFETY: allocated above with this layout.
            unsafe { System.dealloc(std::ptr::with_exposed_provenance_mut(address), layout) };
        }
    }

    fn destroy(&mut self) {
        self.reset();
    }
}

const NEVER: isize = -1;

fn unkind_context(countdown: &Arc<AtomicIsize>) -> Context {
    let countdown = countdown.clone();
    Context::with_allocator(Config::new(), move || {
        Box::new(Unkind { memory: BumpAllocator::default(), countdown: countdown.clone() })
    })
}

fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures").join(path)
}

/// One test, because another that ran beside it would disturb the count of the heap.
#[test]
fn unkind_allocators_do_no_harm() {
    poisoned_memory_changes_nothing();
    every_failure_is_reported();
    what_grows_with_the_input_is_in_the_arena();
}

fn poisoned_memory_changes_nothing() {
    let samples = fs::read_dir(fixture("samples")).unwrap().map(|entry| entry.unwrap().path());
    let samples = samples.filter(|path| path.extension().is_some_and(|extension| extension == "vct"));
    let contexts = [Context::new(Config::new()), unkind_context(&Arc::new(NEVER.into()))];
    for file in samples.chain([fixture("llvm/operations.ll")]) {
        let [expected, found] = contexts.each_ref().map(|context| {
            let (mut bytes, mut errors, mut config) = (Vec::new(), Vec::new(), Config::new());
            for level in [Level::O0, Level::O2] {
                for backend in [Backend::C, Backend::Llvm] {
                    let mut build = Build::new(config.set_level(level).set_backend(backend));
                    build.allocate_in(context).file(&file).write_to(Product::Text, &mut bytes).unwrap();
                }
            }
            // One that calls C stops there with an error, which must be the same too.
            let ending =
                Build::new(&config).allocate_in(context).file(&file).interpret(&["m"], &mut bytes, &mut errors);
            (bytes, errors, ending.map(|(status, _)| status).map_err(|errors| errors.to_string()))
        });
        assert!(expected == found, "{} differs", file.display());
    }
}

fn every_failure_is_reported() {
    // A thread allocates when it first waits on a channel, which a compilation on several threads does only by chance.
    let (_sender, receiver) = std::sync::mpsc::channel::<()>();
    receiver.recv_timeout(std::time::Duration::from_millis(1)).unwrap_err();

    let function = |n| {
        format!(
            "pub fn g{n}(a: i32) -> i32 {{ var s: i32 = a; for (i: i32 in 0..a) {{ s = s * {n} + i; }} return s; }}\n"
        )
    };
    let functions: String = (0..600).map(function).collect();
    let wide = format!("vct 1; module m; {functions} fn main() -> i32 {{ return g1(2); }}");
    let llvm: String =
        (0..2000).map(|n| format!("define i32 @f{n}(i32 %a) {{\n  %b = add i32 %a, {n}\n  ret i32 %b\n}}\n")).collect();
    let steps = "s = s + 1;".repeat(4000);
    let long = format!("vct 1; module m; fn f() -> i32 {{ var s: i32 = 0; {steps} return s; }}");

    fail_each("building", |context, arm| {
        arm(None);
        let module = context.module("m")?;
        let int = module.signed_type(32);
        for n in 0..3000 {
            let name = format!("g{n}");
            let mut builder = module.builder(module.declare_function(&*name, &Signature::new(&[]).result(int)));
            let value = builder.integer(int, 1);
            let statement = builder.return_value(Some(value));
            let body = builder.block(&[statement]);
            builder.finish(body);
        }
        module.verify()
    });
    fail_each("parsing and printing", |context, arm| {
        arm(None);
        context.parse("m.vct", wide.clone())?.print(&mut io::sink())
    });
    fail_each("importing", |context, arm| {
        arm(None);
        context.import_llvm("m.ll", llvm.clone()).map(drop)
    });
    let constant = format!("{long} const C: i32 = f(); fn main() -> i32 {{ return C; }}");
    for (stage, text, jobs) in
        [("compiling at -j1", &wide, 1), ("compiling at -j4", &wide, 4), ("comptime", &constant, 1)]
    {
        let mut config = Config::new();
        config.set_level(Level::O2).set_jobs(NonZeroUsize::new(jobs).unwrap());
        fail_each(stage, |context, arm| {
            let module = context.parse("m.vct", text.clone())?;
            let _padding = arm(Some(&module));
            Build::new(&config).module(&module).write_to(Product::Text, &mut io::sink()).map(drop)
        });
    }
    fail_each("interpreting", |context, arm| {
        let module = context.parse("m.vct", format!("{long} fn main() -> i32 {{ return f(); }}"))?;
        let _padding = arm(Some(&module));
        Build::new(context.config()).module(&module).interpret(&["m"], &mut io::sink(), &mut io::sink()).map(drop)
    });
}

fn what_grows_with_the_input_is_in_the_arena() {
    let repeat = |count, item: &dyn Fn(u32) -> String| (1..=count).map(item).collect::<String>();
    let functions = repeat(4000, &|n| format!("pub fn g{n}(a: i32) -> i32 {{ return a * {n} + 1; }}"));
    let calls = repeat(4000, &|n| format!("s = g{n}(s) & 255;"));
    let fill =
        "fn fill(n: u64) -> [4096]u64 { var t: [4096]u64; for (i: u64 in 0..4096) { t[i] = ~i - n; } return t; }";
    let tables = repeat(100, &|n| format!("pub global t{n}: [4096]u64 = fill({n});"));
    let deep = "fn deep(n: u64) -> u64 { var t: [4096]u64; if (n > 0) { t[n] = deep(n - 1); } return t[n]; }";
    for (what, items) in [
        ("symbols and bodies", functions.clone()),
        ("data", format!("{fill} {tables}")),
        (
            "bytecode",
            format!("{functions} fn all() -> i32 {{ var s: i32 = 0; {calls} return s; }} pub global c: i32 = all();"),
        ),
        ("compile-time memory", format!("{deep} pub global c: u64 = deep(100);")),
    ] {
        let context = Context::with_allocator(Config::new(), || Box::new(Uncounted::default()));
        let module = context.parse("m.vct", format!("vct 1; module m; {items}")).unwrap();
        let (arena, mut config) = (&module.tables().arena, Config::new());
        config.set_level(Level::O2).set_jobs(NonZeroUsize::MIN);
        let (heap_before, arena_before) = (LIVE_BYTES.load(SeqCst), arena.bytes_used());
        MOST_LIVE_BYTES.store(heap_before, SeqCst);
        vct_opt::internal::compile(&module, &config, Default::default(), &mut Default::default()).unwrap();
        let (in_heap, in_arena) = (MOST_LIVE_BYTES.load(SeqCst) - heap_before, arena.bytes_used() - arena_before);
        assert!(in_heap as usize * 10 < in_arena, "{what}: {in_heap} bytes of the heap and {in_arena} of the arena");
    }
}

type Padding = Vec<List<u8>>;

/// Uses up the chunk that parsing began, which would otherwise serve all of the next stage.
fn fill_arena(module: &Module, countdown: &AtomicIsize) -> Padding {
    let mut padding = Padding::new();
    countdown.store(0, SeqCst);
    let _exhausted = OutOfMemory::catch(|| {
        loop {
            let mut list = List::new(&module.tables().arena);
            list.extend_from_slice(&[0; 1024]);
            padding.push(list);
        }
    });
    padding
}

/// Fails each allocation in turn that `work` makes after it calls its second argument.
fn fail_each(stage: &str, work: impl Fn(&Context, &dyn Fn(Option<&Module>) -> Padding) -> Result<(), Diagnostics>) {
    // Whatever the process allocates only once is allocated here.
    work(&Context::new(Config::new()), &|_| Padding::new()).unwrap();
    for allocation in 0.. {
        let before = LIVE_BYTES.load(SeqCst);
        {
            let countdown = Arc::new(AtomicIsize::new(NEVER));
            let context = unkind_context(&countdown);
            let result = work(&context, &|module| {
                let padding = module.map(|module| fill_arena(module, &countdown)).unwrap_or_default();
                countdown.store(allocation, SeqCst);
                padding
            });
            if countdown.swap(NEVER, SeqCst) >= 0 {
                assert!(allocation > 0, "{stage} allocates nothing, so nothing was tested");
                return result.unwrap();
            }
            let Err(errors) = result else { panic!("{stage} hid the failure of allocation {allocation}") };
            assert!(
                errors.has_errors() && errors.iter().all(|error| error.code() == Code::OutOfMemory),
                "{stage}: {errors}"
            );
            work(&context, &|_| Padding::new()).unwrap();
        }
        // A worker frees its own state a moment after its work is seen to end.
        let is_freed = (0..1000).any(|_| {
            LIVE_BYTES.load(SeqCst) <= before || {
                std::thread::sleep(std::time::Duration::from_millis(2));
                false
            }
        });
        assert!(is_freed, "{stage} leaks when allocation {allocation} fails");
    }
}
