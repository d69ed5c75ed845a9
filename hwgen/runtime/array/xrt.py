"""An array on an Alveo, through the C interface of XRT.

XRT's Python binding cannot read a kernel's registers, so it could neither check identity nor name a fault.
"""

import ctypes
import os
import re
import time
from collections.abc import Generator
from contextlib import ExitStack, contextmanager
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_uint, c_uint32, c_uint64, c_void_p
from pathlib import Path

from hwgen.errors import HwgenError, MissingToolError
from hwgen.runtime.array.card import PAUSE_SECONDS

LIBRARY, KERNEL = "libxrt_coreutil.so.2", "hwgen_kernel"
_WORK_ARGUMENT = 0
_TO_DEVICE, _FROM_DEVICE = 0, 1
_UUID_BYTES = 16

# From xrt_device.h, xrt_kernel.h and xrt_bo.h: each function's result, then its arguments.
PROTOTYPES = {
    "xrtDeviceOpen": (c_void_p, c_uint),
    "xrtDeviceClose": (c_int, c_void_p),
    "xrtDeviceLoadXclbinFile": (c_int, c_void_p, c_char_p),
    "xrtDeviceGetXclbinUUID": (c_int, c_void_p, c_void_p),
    "xrtPLKernelOpenExclusive": (c_void_p, c_void_p, c_void_p, c_char_p),
    "xrtKernelClose": (c_int, c_void_p),
    "xrtKernelArgGroupId": (c_int, c_void_p, c_int),
    "xrtKernelReadRegister": (c_int, c_void_p, c_uint32, POINTER(c_uint32)),
    "xrtKernelWriteRegister": (c_int, c_void_p, c_uint32, c_uint32),
    "xrtBOAlloc": (c_void_p, c_void_p, c_size_t, c_uint64, c_uint32),
    "xrtBOFree": (c_int, c_void_p),
    "xrtBOAddress": (c_uint64, c_void_p),
    "xrtBOWrite": (c_int, c_void_p, c_void_p, c_size_t, c_size_t),
    "xrtBORead": (c_int, c_void_p, c_void_p, c_size_t, c_size_t),
    "xrtBOSync": (c_int, c_void_p, c_int, c_size_t, c_size_t),
}


def key_bank(port: int) -> int:
    """HBM's pseudo channels pair up on a controller, so every second one gives an engine its own."""
    return 2 * port


class _Library:
    def __init__(self) -> None:
        try:
            self._library = ctypes.CDLL(LIBRARY)
        except OSError as error:
            hint = "install XRT, and source its setup.sh"
            raise MissingToolError(f"--link xrt: needs XRT: {error}", hint=hint) from None
        for name, (result, *arguments) in PROTOTYPES.items():
            function = getattr(self._library, name)
            function.restype, function.argtypes = result, arguments

    def value(self, name: str, *arguments: object) -> int:
        """Of a function that gives a handle or a number. XRT prints its own reason for a failure."""
        result = getattr(self._library, name)(*arguments)
        if result is None or result < 0:
            raise HwgenError(f"XRT's {name} failed", hint="see its message above, and `xbutil examine`")
        return result

    def call(self, name: str, *arguments: object) -> None:
        """One that gives 0 or an error's number."""
        if status := self.value(name, *arguments):
            raise HwgenError(f"XRT's {name} failed: {os.strerror(status)}")


class XrtBuffer:
    """XRT keeps a copy on the host, which only a sync moves to or from the card."""

    def __init__(self, xrt: _Library, handle: int) -> None:
        self._xrt, self._handle = xrt, handle
        self.address = xrt.value("xrtBOAddress", handle)

    def write(self, offset: int, data: bytes) -> None:
        self._xrt.call("xrtBOWrite", self._handle, data, len(data), offset)
        self._xrt.call("xrtBOSync", self._handle, _TO_DEVICE, len(data), offset)

    def read(self, offset: int, length: int) -> bytes:
        data = ctypes.create_string_buffer(length)
        self._xrt.call("xrtBOSync", self._handle, _FROM_DEVICE, length, offset)
        self._xrt.call("xrtBORead", self._handle, data, length, offset)
        return data.raw

    def free(self) -> None:
        self._xrt.call("xrtBOFree", self._handle)


class XrtCard:
    shared_keys = False

    def __init__(self, xrt: _Library, device: int, kernel: int) -> None:
        self._xrt, self._device, self._kernel = xrt, device, kernel

    def read_register(self, offset: int) -> int:
        value = c_uint32()
        self._xrt.call("xrtKernelReadRegister", self._kernel, offset, ctypes.byref(value))
        return value.value

    def write_register(self, offset: int, value: int) -> None:
        self._xrt.call("xrtKernelWriteRegister", self._kernel, offset, value)

    def allocate(self, length: int, port: int | None) -> XrtBuffer:
        xrt = self._xrt
        bank = (
            xrt.value("xrtKernelArgGroupId", self._kernel, _WORK_ARGUMENT) if port is None else key_bank(port)
        )
        try:
            return XrtBuffer(xrt, xrt.value("xrtBOAlloc", self._device, length, 0, bank))
        except HwgenError:
            message = f"XRT cannot allocate {length / 1e6:.1f} MB on the card"
            raise HwgenError(message, hint="run fewer vectors at a time") from None

    def wait(self) -> None:
        time.sleep(PAUSE_SECONDS)


@contextmanager
def open_xrt(link: str) -> Generator[XrtCard]:
    """`link` is `FILE.xclbin`, or `FILE.xclbin@N` for a card other than the first."""
    chosen = re.fullmatch(r"(.*)@([0-9]{1,4})", link, re.S)
    name, index = (chosen[1], int(chosen[2])) if chosen else (link, 0)
    xrt, xclbin = _Library(), Path(name).resolve(strict=True)
    with ExitStack() as stack:
        device = xrt.value("xrtDeviceOpen", index)
        stack.callback(xrt.call, "xrtDeviceClose", device)
        xrt.call("xrtDeviceLoadXclbinFile", device, os.fsencode(xclbin))
        uuid = ctypes.create_string_buffer(_UUID_BYTES)
        xrt.call("xrtDeviceGetXclbinUUID", device, uuid)
        # XRT lets only a kernel's sole user at its registers.
        kernel = xrt.value("xrtPLKernelOpenExclusive", device, uuid, KERNEL.encode())
        stack.callback(xrt.call, "xrtKernelClose", kernel)
        yield XrtCard(xrt, device, kernel)
