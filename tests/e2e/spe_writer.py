"""Writes the packets of Arm SPE, and perf.data files that hold them."""
import struct

from perf_writer import (MEMORY, PID, ROUND, SOFTWARE, START, Event, as_file, ints, record, string,
                         words)

PMU = 8
SPE = Event("arm_spe_0/ts_enable=1/", PMU, 1, MEMORY, id=11, period=4096)
TRACKING = Event("dummy:u", SOFTWARE, 9, MEMORY, id=21)
NEOVERSE_N1, OTHER_CORE = "0x00000000410fd0c0", "0x00000000481fd010"
TICK = 4  # ns
LOAD, STORE, ATOMIC_ADD = 0x00, 0x01, 0x06
RETIRED, L1_ACCESS, L1_REFILL, TLB_ACCESS, TLB_WALK = (1 << bit for bit in range(1, 6))
FROM_L1, FROM_L2, FROM_PEER, FROM_SYSTEM_CACHE, FROM_REMOTE, FROM_DRAM = 0, 8, 9, 11, 13, 14


def packet(header, value):
    return bytes([header]) + value.to_bytes(1 << (header >> 4 & 3), "little")


def operation(time, address=None, *, pc=0x401000, kind=LOAD, latency=10, source=FROM_L1, tid=None,
              events=RETIRED | L1_ACCESS | TLB_ACCESS, physical=None):
    """Without an address, it is no load or store."""
    is_access = address is not None
    return b"".join([
        packet(0xb0, pc % 2**56 | 1 << 63 | (pc >> 63) << 62),
        packet(0x64, tid) if tid else b"", packet(0x49, kind) if is_access else packet(0x48, 0),
        packet(0x52, events if is_access else RETIRED), packet(0x99, 3), packet(0x98, latency),
        packet(0xb2, address) if is_access else b"", packet(0xb3, physical) if physical else b"",
        packet(0x43, source) if is_access and kind != STORE else b"", packet(0x71, time // TICK)])


def piece(packets, cpu=0, offset=0):
    packets += bytes(-len(packets) % 8)
    return record(71, words(len(packets), offset, 0) + ints(cpu, PID, cpu, 0)) + packets


def spe_file(records, core=NEOVERSE_N1):
    conversion = record(79, words(1, 2 * TICK, START, 0, 0) + struct.pack("<BB6x", 1, 0))
    info = record(70, ints(4, 0) + words(PMU, 1))
    start = [TRACKING.comm(None, "traced"),
             TRACKING.mmap(None, 0x400000, 0x2000, "/no/such", is_code=True)]
    return as_file([SPE, TRACKING], [conversion, info, *start, ROUND, *records, ROUND],
                   {6: string("aarch64"), 7: ints(2, 2), 9: string(core)})
