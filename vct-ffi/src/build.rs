//! Builds: inputs, and the routes by which their products leave.

use std::ffi::{OsStr, c_int, c_void};
use std::io::{self, Write};
use std::iter;
use std::mem::MaybeUninit;
use std::path::PathBuf;
use std::process::Command;
use std::ptr::NonNull;
use std::sync::{Arc, Mutex, MutexGuard};

use vct_codegen::config::Config;
use vct_codegen::diag::{Diagnostic, Diagnostics};
use vct_codegen::driver::{Build, Report, StopHandle};
use vct_ir::support::lock::locked;

use crate::boundary::{Fallback, array, required};
use crate::context::with_context;
use crate::enumerations::vct_product;
use crate::strings::Writer;
use crate::{vct_config, vct_context, vct_module, vct_status, vct_string, vct_write_fn};

/// Inputs, and the settings to compile them with. Each call that makes something compiles afresh, and adds its
/// warnings and errors to the context.
pub struct vct_build {
    context: NonNull<vct_context>,
    /// Outside the lock, which a running build holds.
    stop: StopHandle,
    state: Mutex<State>,
}

pub(crate) struct State {
    config: Config,
    inputs: Vec<Input>,
    observer: Option<Observer>,
    buffer: Vec<u8>,
    /// Of the last compilation, if that succeeded.
    pub(crate) report: Option<Report>,
    /// The text of its time report.
    pub(crate) times: String,
}

enum Input {
    Module(NonNull<vct_module>),
    Source { name: String, text: Arc<[u8]> },
    File(PathBuf),
}

/// Takes the program and the arguments of a command that is about to run. They last until it returns.
pub type vct_command_fn = Option<unsafe extern "C" fn(user: *mut c_void, words: *const vct_string, count: usize)>;

struct Observer {
    observe: unsafe extern "C" fn(*mut c_void, *const vct_string, usize),
    user: *mut c_void,
}

// SAFETY: the header says that it may be called from several threads at once.
unsafe impl Sync for Observer {}

impl Observer {
    fn show(&self, command: &Command) {
        let words = iter::once(command.get_program()).chain(command.get_args());
        let words: Vec<_> = words.map(|word| vct_string::new(word.as_encoded_bytes())).collect();
        // SAFETY: the C caller gave this callback for this `user`.
        unsafe { (self.observe)(self.user, words.as_ptr(), words.len()) };
    }
}

impl vct_build {
    fn context(&self) -> &vct_context {
        // SAFETY: a context outlives its builds.
        unsafe { self.context.as_ref() }
    }
}

/// Runs the body of an entry point whose diagnostics go to the build's context.
pub(crate) fn with_build<T: Fallback>(
    build: Option<&vct_build>,
    call: impl FnOnce(MutexGuard<State>) -> Result<T, Diagnostics>,
) -> T {
    let Some(build) = build else { return T::fallback(vct_status::VCT_MISUSE) };
    build.context().call(|| call(locked(&build.state)))
}

fn add(build: Option<&vct_build>, input: impl FnOnce() -> Result<Input, Diagnostic>) -> vct_status {
    with_build(build, |mut state| {
        state.inputs.push(input()?);
        Ok(vct_status::VCT_OK)
    })
}

/// Has `make` compile the inputs. It is also given the build's emptied buffer.
fn compile(
    build: Option<&vct_build>,
    make: impl FnOnce(&Build, &mut Vec<u8>) -> Result<Report, Diagnostics>,
) -> vct_status {
    let Some(owner) = build else { return vct_status::VCT_MISUSE };
    with_build(build, |mut state| {
        let State { config, inputs, observer, buffer, report, times } = &mut *state;
        *report = None;
        buffer.clear();
        let observer = observer.as_ref();
        let observe = |command: &Command| observer.iter().for_each(|observer| observer.show(command));
        let mut build = Build::new(config);
        build.allocate_in(&owner.context().inner).stop_with(&owner.stop).observe_commands(&observe);
        for input in inputs {
            match input {
                // SAFETY: the header asks that a module outlive the runs of its builds.
                Input::Module(module) => build.module(&unsafe { module.as_ref() }.inner),
                Input::Source { name, text } => build.source(name, text.clone()),
                Input::File(path) => build.file(&*path),
            };
        }
        let report = report.insert(make(&build, buffer)?);
        *times = report.time_report().unwrap_or_default();
        owner.context().record(report.warnings().iter().cloned());
        Ok(vct_status::VCT_OK)
    })
}

/// # Safety
///
/// As for [`array`].
unsafe fn words<'a>(first: *const vct_string<'a>, count: usize) -> Result<Vec<&'a OsStr>, Diagnostic> {
    // SAFETY: the caller's promise.
    unsafe { array(first, count, "the array of arguments") }?.iter().map(|word| word.os("an argument")).collect()
}

/// Starts a build with no inputs, with a copy of `config`, or with the context's settings if that is null.
///
/// The context owns the build, until `vct_build_destroy` or `vct_context_reset`.
#[unsafe(no_mangle)]
pub extern "C" fn vct_build_create(context: Option<&vct_context>, config: Option<&vct_config>) -> *mut vct_build {
    with_context(context, |context| {
        let config = config.map_or(context.inner.config(), |config| &config.inner).clone();
        let (inputs, buffer, times) = Default::default();
        let state = State { config, inputs, observer: None, buffer, report: None, times };
        Ok(context.builds.adopt(vct_build { context: context.into(), stop: StopHandle::new(), state: state.into() }))
    })
}

/// Destroys a build. Null is ignored.
///
/// Its buffer and outcomes dangle. Its modules and diagnostics are not affected.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_build_destroy(build: *mut vct_build) {
    // SAFETY: the build is null or alive, a context outlives its builds, and the caller gives this one up.
    drop(unsafe { build.as_ref().map(|alive| alive.context).map(|context| context.as_ref().builds.release(build)) });
}

/// Adds a module, of any context. Compiling it does not change it.
///
/// The build borrows the module, which must last until the build has run for the last time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_build_add_module(build: Option<&vct_build>, module: Option<&vct_module>) -> vct_status {
    add(build, || Ok(Input::Module(required(module, "the module")?.into())))
}

/// Adds HIR text, LLVM IR, a library or a unit, told apart by how it starts. Diagnostics and panics call it `name`.
///
/// The strings are copied.
#[unsafe(no_mangle)]
pub extern "C" fn vct_build_add_source(build: Option<&vct_build>, name: vct_string, text: vct_string) -> vct_status {
    add(build, || {
        Ok(Input::Source { name: name.text("the text's name")?.into(), text: text.bytes("the text")?.into() })
    })
}

/// Adds any file that `vct` takes as an input. It is read when the build runs.
///
/// The path is copied.
#[unsafe(no_mangle)]
pub extern "C" fn vct_build_add_file(build: Option<&vct_build>, path: vct_string) -> vct_status {
    add(build, || Ok(Input::File(path.os("the path")?.into())))
}

/// Calls `observe` with each command before it runs, perhaps from several threads at once. Null stops that.
///
/// `user` must last as long as the build.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_build_observe_commands(
    build: Option<&vct_build>,
    observe: vct_command_fn,
    user: *mut c_void,
) -> vct_status {
    with_build(build, |mut state| {
        state.observer = observe.map(|observe| Observer { observe, user });
        Ok(vct_status::VCT_OK)
    })
}

/// Stops a build for good, killing its system compilers and removing its temporary files. This is the one call that
/// another thread or a callback may make on a build that is running, but not a signal handler. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_build_stop(build: Option<&vct_build>) -> vct_status {
    let Some(build) = build else { return vct_status::VCT_MISUSE };
    build.context().call(|| {
        build.stop.stop();
        Ok(vct_status::VCT_OK)
    })
}

/// Checks every input and makes nothing. The context owns the diagnostics.
#[unsafe(no_mangle)]
pub extern "C" fn vct_build_check(build: Option<&vct_build>) -> vct_status {
    compile(build, |build, _| build.check())
}

/// Streams a product to `write`. Nothing is written if an input has an error.
///
/// `user` is borrowed for the call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_build_write(
    build: Option<&vct_build>,
    product: vct_product,
    write: vct_write_fn,
    user: *mut c_void,
) -> vct_status {
    compile(build, |build, _| build.write_to(product.get()?, &mut Writer::new(write, user)?))
}

/// Makes a product in memory and stores it in `bytes`, or an empty string on failure. A NUL follows the product, and
/// is not counted.
///
/// The build owns the bytes, until it next runs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_build_to_buffer<'a>(
    build: Option<&'a vct_build>,
    product: vct_product,
    bytes: Option<&mut MaybeUninit<vct_string<'a>>>,
) -> vct_status {
    let bytes = bytes.map(|bytes| bytes.write(None.into()));
    compile(build, |build, buffer| {
        let bytes = required(bytes, "the result")?;
        let report = build.write_to(product.get()?, buffer)?;
        buffer.push(0);
        // SAFETY: the buffer is not touched again until the next run, which is what the header promises.
        *bytes = vct_string::new(unsafe { std::slice::from_raw_parts(buffer.as_ptr(), buffer.len() - 1) });
        Ok(report)
    })
}

/// Writes a product to a file. A failure leaves no partial file, and leaves an older one as it was. For a C
/// library, the path `DIR/NAME` stands for `DIR/libNAME.so` or `DIR/libNAME.a`, and for the header `DIR/NAME.h`.
///
/// The path is borrowed for the call.
#[unsafe(no_mangle)]
pub extern "C" fn vct_build_to_file(build: Option<&vct_build>, product: vct_product, path: vct_string) -> vct_status {
    compile(build, |build, _| build.write_file(product.get()?, path.os("the path")?))
}

/// Takes the output of one input of a batch, which lasts until it returns, and whether that input succeeded.
pub type vct_done_fn = Option<unsafe extern "C" fn(user: *mut c_void, output: vct_string, is_written: bool)>;

/// Writes a product for each input apart, up to `-j` at once, into a folder that is created if it is missing. Outputs are
/// named after the inputs' files. A bad input fails alone, and the status is then that of its errors.
///
/// In the order of the inputs and on this thread, each one's diagnostics are added to the context, and then `done` is
/// called, unless it is null. The folder and `user` are borrowed for the call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_build_each_to_folder(
    build: Option<&vct_build>,
    product: vct_product,
    folder: vct_string,
    done: vct_done_fn,
    user: *mut c_void,
) -> vct_status {
    let Some(owner) = build else { return vct_status::VCT_MISUSE };
    let mut status = vct_status::VCT_OK;
    let whole = compile(build, |build, _| {
        let mut all = Report::default();
        build.write_each(product.get()?, folder.os("the folder")?, |output, result| {
            let own = owner.context().call(|| {
                let report = result?;
                all.add_remarks_and_times(&report);
                owner.context().record(report.warnings().iter().cloned());
                Ok(vct_status::VCT_OK)
            });
            status = if status == vct_status::VCT_OK { own } else { status };
            if let Some(done) = done {
                // SAFETY: the C caller gave this callback for this `user`.
                unsafe {
                    done(user, vct_string::new(output.as_os_str().as_encoded_bytes()), own == vct_status::VCT_OK)
                };
            }
        })?;
        Ok(all)
    });
    if whole == vct_status::VCT_OK { status } else { whole }
}

/// Links the inputs and runs the program, with this process's standard streams, leaving no file behind. `arguments`
/// follow the program's name. `exit_status` gets its status, or 128 plus the signal that ended it.
///
/// The arguments are borrowed for the call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_build_run(
    build: Option<&vct_build>,
    arguments: *const vct_string,
    count: usize,
    exit_status: Option<&mut MaybeUninit<c_int>>,
) -> vct_status {
    compile(build, |build, _| {
        // SAFETY: the caller's promise about arrays.
        let (arguments, exit_status) = (unsafe { words(arguments, count) }?, required(exit_status, "the result")?);
        let (status, report) = build.run(&arguments)?;
        exit_status.write(status);
        Ok(report)
    })
}

/// Runs the one input in the compile-time engine, with no system compiler. `arguments` are its `argv`, starting with
/// its name. It prints to `output` and an uncaught panic to `errors`; null discards either.
///
/// The arguments and `user` are borrowed for the call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_build_interpret(
    build: Option<&vct_build>,
    arguments: *const vct_string,
    count: usize,
    output: vct_write_fn,
    errors: vct_write_fn,
    user: *mut c_void,
    exit_status: Option<&mut MaybeUninit<c_int>>,
) -> vct_status {
    let stream =
        |write| Writer::new(write, user).map_or_else(|_| Box::new(io::sink()) as Box<dyn Write>, |out| Box::new(out));
    compile(build, |build, _| {
        // SAFETY: the caller's promise about arrays.
        let (arguments, exit_status) = (unsafe { words(arguments, count) }?, required(exit_status, "the result")?);
        let (status, report) = build.interpret(&arguments, &mut stream(output), &mut stream(errors))?;
        exit_status.write(status);
        Ok(report)
    })
}
