"""The HIR that stands between Python and compiled code, in each direction.

Python never makes a call by the C ABI, nor receives one. It reads and writes a frame, which has a slot for each
argument and one for the result, and a small function in the JIT moves between the frame and the real call. So every
type passes as libVCT passes it, a panic stops before it reaches Python, and an exception can become a panic.
"""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Sequence

from ._codecs import Loan, codec_of
from ._convert import decode
from .module import Module
from .positions import Position
from .traits import Trait
from .types import Signature

_libc = ctypes.CDLL(None)
_free = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(("free", _libc))
_COPY_STRING = ctypes.cast(_libc.strdup, ctypes.c_void_p).value

# What a frame starts with. Going in: the callee, and a panic's message, file, line and column.
_CALL_HEAD = struct.Struct("PPPII")
# Coming out: the message to panic with, or null.
CALLBACK_HEAD = struct.Struct("P")
_SLOT_ALIGNMENT = 16


class Convention:
    """How the functions of one type are called. Raises `TypeError` for a type that Python cannot call."""

    def __init__(self, module: Module, signature: Signature) -> None:
        if signature.variadic:
            raise TypeError("it is variadic")
        if signature._is_shaped:
            raise TypeError("a trait changes how its arguments or its result are passed")
        self._traits = "#[hir_abi]" if Trait("hir_abi") in signature.traits else ""
        self.may_panic = Trait("no_panic") not in signature.traits
        self.result = codec_of(module, signature.result)
        self.parameters = [codec_of(module, ty) for ty in signature.parameters]
        self._offsets, self.size = [], _CALL_HEAD.size
        for codec, ty in zip([self.result, *self.parameters], [signature.result, *signature.parameters]):
            if not codec.spelling:
                raise TypeError(f"`{ty}` is packed or aligned by a trait, so Python can only pass a pointer to it")
            self._offsets.append(self.size)
            self.size += codec.size + -codec.size % _SLOT_ALIGNMENT
        self.result_offset = self._offsets.pop(0)
        spellings = ", ".join(codec.spelling for codec in self.parameters)
        self.type = f"fn {self._traits} ({spellings}) -> {self.result.spelling}"
        self.identity = self.type, self.may_panic, *(codec.identity for codec in [self.result, *self.parameters])

    def caller(self, name: str) -> str:
        """A module with a `fn(ptr)` that makes the call which a frame describes."""
        arguments = ", ".join(_slot(offset, it.spelling) for offset, it in zip(self._offsets, self.parameters))
        return f"""{self._preamble()}
            pub fn `{name}`(frame: ptr) {{
                try {{
                    {_slot(self.result_offset, self.result.spelling)} = {_slot(0, self.type)}({arguments});
                }} catch message {{
                    let copy = {_COPY_STRING}u64 as fn(str) -> ptr;
                    let place = @panic_position();
                    {_slot(8, "(ptr, ptr, u32, u32)")} = (copy(message), copy(place.0), place.1, place.2);
                }}
            }}"""

    def callee(self, name: str, dispatch: int) -> str:
        """A module with a function of this type, which fills in a frame and gives it to the C function `dispatch`."""
        parameters = ", ".join(f"p{index}: {codec.spelling}" for index, codec in enumerate(self.parameters))
        slots = (_slot(offset, codec.spelling) for offset, codec in zip(self._offsets, self.parameters))
        return f"""{self._preamble()}
            {self._traits} pub fn `{name}`({parameters}) -> {self.result.spelling} {{
                var room: [{self.size // _SLOT_ALIGNMENT}]u128;
                let frame = &room as ptr;
                {_slot(0, "str")} = "Python was interrupted, or has recursed too deeply";
                {" ".join(f"{slot} = p{index};" for index, slot in enumerate(slots))}
                ({dispatch}u64 as fn(ptr))(frame);
                {f"if ({_slot(0, 'ptr')} != null) {{ panic({_slot(0, 'str')}); }}" * self.may_panic}
                return {_slot(self.result_offset, self.result.spelling)};
            }}"""

    def new_frame(self, callee: int, arguments: Sequence[object], loan: Loan) -> ctypes.Array[ctypes.c_char]:
        # Python's allocator aligns to 16.
        frame = ctypes.create_string_buffer(self.size)
        view = memoryview(frame).cast("B")
        _CALL_HEAD.pack_into(view, 0, callee, 0, 0, 0, 0)
        for offset, codec, argument in zip(self._offsets, self.parameters, arguments):
            view[offset:offset + codec.size] = codec.encode(argument, loan)
        return frame

    def arguments_in(self, frame: bytes) -> list[object]:
        return [codec.decode(frame[at:at + codec.size]) for at, codec in zip(self._offsets, self.parameters)]

    def result_in(self, frame: bytes) -> object:
        return self.result.decode(frame[self.result_offset:self.result_offset + self.result.size])

    def _preamble(self) -> str:
        declarations = {line: None for codec in [self.result, *self.parameters] for line in codec.declarations}
        return " ".join(["vct 1; module python;", *declarations])


def take_panic(frame: bytes) -> tuple[str, Position | None] | None:
    """The message and the position of the panic that ended a call, if one did."""
    _, message, file, line, column = _CALL_HEAD.unpack_from(frame)
    if not (message or file or line):
        return None
    message_text, file_text = (decode(ctypes.string_at(copy)) if copy else "" for copy in (message, file))
    _free(message)
    _free(file)
    return message_text, Position(file_text, line, column) if file_text else None


def _slot(offset: int, spelling: str) -> str:
    return f"(*(@offset(frame, {offset}) as *{spelling}))"
