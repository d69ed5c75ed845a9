"""PYNQ and XRT as their documents describe them, in front of a simulated chip.

A chip has `read_register`, `write_register`, and a memory with `map`, `unmap`, `load` and `store`. As on the
real thing, the host works on a copy of each buffer, which only a flush or a sync moves.
"""

import ctypes
import errno
import itertools
import os
import types
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_uint, c_uint32, c_uint64, c_void_p
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

PAGE = 4096


class Heap:
    """Hands out whole pages, with a gap after each buffer so that an overrun is a bus error."""

    def __init__(self, chip, start, length):
        self.chip, self.next, self.end = chip, start, start + length

    def take(self, length):
        address, self.next = self.next, self.next + (length // PAGE + 2) * PAGE
        if self.next > self.end:
            return None
        self.chip.map(address, length)
        return address


def pynq_for(chip, contiguous_bytes=1 << 28):
    """The module `pynq`. Its buffers lie in the Kria's upper DDR, and are cached and not coherent."""
    heap, loaded, live = Heap(chip, 0x8_0000_0000, contiguous_bytes), [], set()

    class Overlay:
        def __init__(self, bitfile_name):
            if not (Path(bitfile_name).is_file() and Path(bitfile_name).with_suffix(".hwh").is_file()):
                raise ValueError("Cannot find HWH file")
            self.ip_dict = {"hwgen": {"phys_addr": 0xA000_0000, "addr_range": 4096}}
            loaded.append(self)

    class MMIO:
        def __init__(self, base_addr, length=4):
            assert loaded and base_addr == 0xA000_0000, "an access to empty logic hangs the processor"
            self.length = length

        def read(self, offset=0):
            self._check(offset)
            return np.uint32(chip.read_register(offset))

        def write(self, offset, data):
            self._check(offset)
            if type(data) is not int:
                raise ValueError("Data type must be int or bytes.")
            chip.write_register(offset, int(np.uint32(data)))

        def _check(self, offset):
            if offset % 4:
                raise MemoryError("Unaligned access: offset must be multiple of 4.")
            assert 0 <= offset < self.length

    class Buffer(np.ndarray):
        def flush(self):
            assert self.device_address in live
            chip.store(self.device_address, self.tobytes())

        def invalidate(self):
            assert self.device_address in live
            self[:] = np.frombuffer(chip.load(self.device_address, self.nbytes), self.dtype)

        def freebuffer(self):
            live.remove(self.device_address)
            chip.unmap(self.device_address)

    def allocate(shape, dtype="u4"):
        buffer = np.zeros(shape, dtype).view(Buffer)
        buffer.device_address = heap.take(buffer.nbytes)
        if not buffer.nbytes or buffer.device_address is None:
            raise RuntimeError("Allocate failed")
        live.add(buffer.device_address)
        return buffer

    return types.SimpleNamespace(Overlay=Overlay, MMIO=MMIO, allocate=allocate, live=live)


class Xrt:
    """libxrt_coreutil, with one U55C. Its functions are C callbacks, so arguments pass as they would to XRT.

    What the xclbin holds is read from the project's kernel.xml and link.cfg. `broken` lists the rules broken.
    """

    BANK_BYTES, BANKS = 1 << 29, 32
    # XRT numbers a range of banks after the banks themselves.
    ALL_BANKS = 40
    UUID = bytes(range(16))

    def __init__(self, chip, project):
        self.chip, self.broken, self.live, self._handles = chip, [], {}, itertools.count(0x7F00_0000_1000, 64)
        self._kernel = ElementTree.fromstring(project["kernel.xml"]).find("kernel")
        self._links = [line for line in project["link.cfg"].splitlines() if line.startswith("sp=")]
        self._heaps = {
            bank: Heap(chip, bank * self.BANK_BYTES, self.BANK_BYTES) for bank in range(self.BANKS)
        }
        self._heaps[self.ALL_BANKS] = self._heaps[self.BANKS - 1]
        self._loaded = False
        handle, data = c_void_p, c_void_p
        for name, function, result, *arguments in [
            ("xrtDeviceOpen", self._open, handle, c_uint),
            ("xrtDeviceClose", self._close, c_int, handle),
            ("xrtDeviceLoadXclbinFile", self._load, c_int, handle, c_char_p),
            ("xrtDeviceGetXclbinUUID", self._uuid, c_int, handle, data),
            ("xrtPLKernelOpenExclusive", self._open_kernel, handle, handle, data, c_char_p),
            ("xrtKernelClose", self._close_kernel, c_int, handle),
            ("xrtKernelArgGroupId", self._group, c_int, handle, c_int),
            ("xrtKernelReadRegister", self._read_register, c_int, handle, c_uint32, POINTER(c_uint32)),
            ("xrtKernelWriteRegister", self._write_register, c_int, handle, c_uint32, c_uint32),
            ("xrtBOAlloc", self._allocate, handle, handle, c_size_t, c_uint64, c_uint32),
            ("xrtBOFree", self._free, c_int, handle),
            ("xrtBOAddress", lambda bo: self._get(bo, "buffer").address, c_uint64, handle),
            ("xrtBOWrite", self._write, c_int, handle, data, c_size_t, c_size_t),
            ("xrtBORead", self._read, c_int, handle, data, c_size_t, c_size_t),
            ("xrtBOSync", self._sync, c_int, handle, c_int, c_size_t, c_size_t),
        ]:
            callback = ctypes.CFUNCTYPE(result, *arguments)(self._guarded(name, function, result))
            # A function from a library has no prototype until its caller gives one.
            bare = ctypes.cast(callback, ctypes.CFUNCTYPE(c_int))
            bare.argtypes = None
            setattr(self, name, bare)

    def _guarded(self, name, function, result):
        def guarded(*arguments):
            try:
                return function(*arguments)
            except Exception as error:
                self.broken.append(f"{name}: {error!r}")
                return None if result is c_void_p else -errno.EINVAL

        return guarded

    def _new(self, kind, **fields):
        self.live[handle := next(self._handles)] = types.SimpleNamespace(kind=kind, **fields)
        return handle

    def _get(self, handle, kind):
        assert self.live[handle].kind == kind
        return self.live[handle]

    def _open(self, index):
        return self._new("device") if index == 0 else None

    def _close(self, device):
        assert list(self.live) == [device], "a kernel or a buffer outlives its device"
        del self.live[device]
        return 0

    def _load(self, device, path):
        self._get(device, "device")
        self._loaded = Path(os.fsdecode(path)).read_bytes().startswith(b"xclbin2")
        return 0 if self._loaded else errno.EINVAL

    def _uuid(self, device, out):
        assert self._get(device, "device") and self._loaded
        ctypes.memmove(out, self.UUID, len(self.UUID))
        return 0

    def _open_kernel(self, device, uuid, name):
        assert self._get(device, "device") and ctypes.string_at(uuid, len(self.UUID)) == self.UUID
        assert name.decode() == self._kernel.get("name")
        assert not any(each.kind == "kernel" for each in self.live.values()), "it is open already"
        return self._new("kernel")

    def _close_kernel(self, kernel):
        self._get(kernel, "kernel")
        del self.live[kernel]
        return 0

    def _group(self, kernel, index):
        argument = self._kernel.find(f"args/arg[@id='{index}']")
        assert self._get(kernel, "kernel") and argument.get("addressQualifier") == "1", "it is no pointer"
        assert any(f".{argument.get('port')}:HBM[0:31]" in link for link in self._links)
        return self.ALL_BANKS

    def _check_offset(self, kernel, offset):
        registers = int(self._kernel.find("ports/port[@mode='slave']").get("range"), 16)
        assert self._get(kernel, "kernel") and offset % 4 == 0 and offset + 4 <= registers

    def _read_register(self, kernel, offset, out):
        self._check_offset(kernel, offset)
        out[0] = self.chip.read_register(offset)
        return 0

    def _write_register(self, kernel, offset, value):
        self._check_offset(kernel, offset)
        self.chip.write_register(offset, value)
        return 0

    def _allocate(self, device, size, flags, group):
        assert self._get(device, "device") and self._loaded and size > 0 and flags == 0
        address = self._heaps[group].take(size)
        return None if address is None else self._new("buffer", address=address, host=bytearray(size))

    def _free(self, bo):
        self.chip.unmap(self._get(bo, "buffer").address)
        del self.live[bo]
        return 0

    def _span(self, bo, size, offset):
        buffer = self._get(bo, "buffer")
        assert size > 0 and offset + size <= len(buffer.host), "it is outside the buffer"
        return buffer, slice(offset, offset + size)

    def _write(self, bo, source, size, offset):
        buffer, span = self._span(bo, size, offset)
        buffer.host[span] = ctypes.string_at(source, size)
        return 0

    def _read(self, bo, target, size, offset):
        buffer, span = self._span(bo, size, offset)
        ctypes.memmove(target, bytes(buffer.host[span]), size)
        return 0

    def _sync(self, bo, direction, size, offset):
        buffer, span = self._span(bo, size, offset)
        assert direction in (0, 1) and offset % 64 == size % 64 == 0, "a sync moves whole cache lines"
        if direction == 0:
            self.chip.store(buffer.address + offset, buffer.host[span])
        else:
            buffer.host[span] = self.chip.load(buffer.address + offset, size)
        return 0
