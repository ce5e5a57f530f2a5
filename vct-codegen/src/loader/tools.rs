//! Tells unwinders, gdb and perf about a unit's code. Each keeps one list for the whole process.

#![allow(unsafe_code, reason = "it calls the unwinder, and shares a list with a debugger")]

use std::fmt::Write as _;
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::sync::Mutex;
use std::{mem, process, ptr};

use object::read::elf::{FileHeader, SectionHeader};
use object::{Endianness, elf};
use smallvec::SmallVec;
use vct_ir::config::Config;
use vct_ir::diag::{Code, Diagnostic};
use vct_ir::support::table::Id;

use super::locked;
use super::process::{COMPILER_SUPPORT, Library};
use crate::backend::resident::{self, Contents, Definition, Image, Kind};

type FrameFunction = unsafe extern "C" fn(table: usize);

unsafe extern "C" {
    fn __register_frame(table: usize);
    fn __deregister_frame(table: usize);
}

pub(super) struct Tools {
    /// How each is told of a table, and that it has gone.
    unwinders: SmallVec<[[FrameFunction; 2]; 2]>,
    tells_gdb: bool,
    perf_map: Option<std::fs::File>,
}

impl Tools {
    pub fn new(config: &Config) -> Result<Tools, Diagnostic> {
        // glibc's `backtrace` loads the shared unwinder, whichever one libVCT was linked with.
        let shared = Library::open(COMPILER_SUPPORT, 0).ok().and_then(|library| {
            let addresses = [library.find(c"__register_frame")?, library.find(c"__deregister_frame")?];
            // SAFETY: that is their type.
            Some(
                addresses
                    .map(|it| unsafe { mem::transmute::<*const (), FrameFunction>(ptr::with_exposed_provenance(it)) }),
            )
        });
        let linked: [FrameFunction; 2] = [__register_frame, __deregister_frame];
        let unwinders =
            shared.filter(|shared| !ptr::fn_addr_eq(shared[0], linked[0])).into_iter().chain([linked]).collect();
        Ok(Tools {
            unwinders,
            tells_gdb: config.debug_info(),
            perf_map: config.perf_map().then(open_perf_map).transpose()?,
        })
    }

    /// `addresses` are those of the image's sections, or zero for those that are not loaded.
    pub fn announce(&self, image: &Image, addresses: &[usize]) -> Announcement {
        let tables = image.sections.rows().iter().zip(addresses).filter(|(it, _)| it.contents == Contents::Unwinding);
        let mut frames = SmallVec::new();
        for (_, &table) in tables {
            for &[register, deregister] in &self.unwinders {
                // SAFETY: a zero follows the table, which lasts as long as the announcement.
                unsafe { register(table) };
                frames.push((deregister, table));
            }
        }
        if let Some(mut file) = self.perf_map.as_ref() {
            let mut lines = String::new();
            for name in image.names.rows().iter().filter(|name| name.kind == Kind::Function) {
                if let Definition::At(spot) = name.definition {
                    let start = addresses[spot.section.index()] + spot.offset as usize;
                    _ = writeln!(lines, "{start:x} {:x} {}", name.size, name.text.escape_debug());
                }
            }
            // A full disk costs a profile some names, which is no reason to fail the host.
            _ = file.write_all(lines.as_bytes());
        }
        Announcement { frames, _for_gdb: self.tells_gdb.then(|| Listed::new(object_for_gdb(image, addresses))) }
    }
}

/// The name is the one that perf reads. Anybody may make files there, so it must be our own.
fn open_perf_map() -> Result<std::fs::File, Diagnostic> {
    let path = format!("/tmp/perf-{}.map", process::id());
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    let opened = OpenOptions::new().create(true).append(true).mode(0o600).custom_flags(flags).open(&path);
    let checked = opened.and_then(|file| {
        // SAFETY: it only asks.
        let (metadata, user) = (file.metadata()?, unsafe { libc::geteuid() });
        let is_ours = metadata.is_file() && metadata.uid() == user && metadata.nlink() == 1;
        if is_ours { Ok(file) } else { Err(io::Error::other("it is not this user's own file")) }
    });
    checked.map_err(|error| Diagnostic::error(Code::CannotWrite, format!("cannot write `{path}`: {error}")))
}

/// It is withdrawn when this is dropped.
pub(super) struct Announcement {
    frames: SmallVec<[(FrameFunction, usize); 2]>,
    _for_gdb: Option<Listed>,
}

impl Drop for Announcement {
    fn drop(&mut self) {
        // SAFETY: each was registered.
        self.frames.iter().for_each(|&(deregister, table)| unsafe { deregister(table) });
    }
}

/// The image as an object whose sections have their addresses. The debugger applies its relocations.
fn object_for_gdb(image: &Image, addresses: &[usize]) -> Vec<u8> {
    let mut bytes = Vec::new();
    resident::elf::write(image, &mut bytes).expect("a vector takes any object");
    let (endian, header) = (Endianness::Little, elf::FileHeader64::<Endianness>::parse(&*bytes).expect("it is ELF"));
    let headers = header.section_headers(endian, &*bytes).expect("it has sections");
    let is_from_image = |header: &&elf::SectionHeader64<Endianness>| {
        !matches!(header.sh_type(endian), elf::SHT_NULL | elf::SHT_GROUP | elf::SHT_RELA)
    };
    let field = |header: &elf::SectionHeader64<Endianness>| (&raw const header.sh_addr).addr() - bytes.as_ptr().addr();
    let fields: Vec<_> = headers.iter().filter(is_from_image).map(field).collect();
    for (field, &address) in fields.into_iter().zip(addresses) {
        bytes[field..][..8].copy_from_slice(&(address as u64).to_le_bytes());
    }
    bytes
}

// The rest is "JIT Compilation Interface" in gdb's manual.

#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    object: *const u8,
    size: u64,
}

#[repr(u32)]
enum Action {
    None,
    Register,
    Unregister,
}

#[repr(C)]
struct Descriptor {
    version: u32,
    action: Action,
    relevant: *mut Entry,
    first: *mut Entry,
}

// They are weak, so that a host can link another JIT too, and `libvct.so` keeps them where a debugger can find them.
#[cfg(target_pointer_width = "64")]
std::arch::global_asm!(
    ".pushsection .data.__jit_debug_descriptor, \"aw\"",
    ".weak __jit_debug_descriptor",
    ".type __jit_debug_descriptor, %object",
    ".size __jit_debug_descriptor, 24",
    ".balign 8",
    "__jit_debug_descriptor: .4byte 1, 0, 0, 0, 0, 0",
    ".popsection",
    ".pushsection .text.__jit_debug_register_code, \"ax\"",
    ".weak __jit_debug_register_code",
    ".type __jit_debug_register_code, %function",
    ".size __jit_debug_register_code, 4",
    ".balign 4",
    "__jit_debug_register_code: ret",
    ".balign 4",
    ".popsection",
);

unsafe extern "C" {
    static mut __jit_debug_descriptor: Descriptor;
    /// The debugger has a breakpoint here.
    fn __jit_debug_register_code();
}

static LIST: Mutex<()> = Mutex::new(());

struct Listed {
    /// The address of a boxed [`Entry`].
    entry: usize,
    _object: Vec<u8>,
}

impl Listed {
    fn new(object: Vec<u8>) -> Listed {
        let (_lock, list) = (locked(&LIST), &raw mut __jit_debug_descriptor);
        // SAFETY: the lock covers the list, whose entries are all alive.
        unsafe {
            let (next, previous) = ((*list).first, ptr::null_mut());
            let entry =
                Box::into_raw(Box::new(Entry { next, previous, object: object.as_ptr(), size: object.len() as u64 }));
            if let Some(next) = next.as_mut() {
                next.previous = entry;
            }
            (*list).first = entry;
            notify(Action::Register, entry);
            Listed { entry: entry.expose_provenance(), _object: object }
        }
    }
}

unsafe fn notify(action: Action, entry: *mut Entry) {
    let list = &raw mut __jit_debug_descriptor;
    // SAFETY: the caller holds the lock.
    unsafe {
        ((*list).action, (*list).relevant) = (action, entry);
        __jit_debug_register_code();
        ((*list).action, (*list).relevant) = (Action::None, ptr::null_mut());
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        let (_lock, entry) = (locked(&LIST), ptr::with_exposed_provenance_mut::<Entry>(self.entry));
        // SAFETY: the lock covers the list, which has this entry.
        unsafe {
            let Entry { next, previous, .. } = *entry;
            if let Some(next) = next.as_mut() {
                next.previous = previous;
            }
            match previous.as_mut() {
                Some(previous) => previous.next = next,
                None => __jit_debug_descriptor.first = next,
            }
            notify(Action::Unregister, entry);
            drop(Box::from_raw(entry));
        }
    }
}
