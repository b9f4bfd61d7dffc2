"""Writes perf.data files, so that a test's case is a few lines.

Run as a program, it writes the fuzzer's seeds into the folder that it is given.
"""
import struct
import sys
from dataclasses import dataclass
from pathlib import Path

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD = (1 << bit for bit in range(9))
WEIGHT, DATA_SRC, IDENTIFIER, PHYS_ADDR = 1 << 14, 1 << 15, 1 << 16, 1 << 19
COMMON = IDENTIFIER | IP | TID | TIME | CPU
MEMORY = COMMON | ADDR | WEIGHT | DATA_SRC
HARDWARE, SOFTWARE, RAW = 0, 1, 4
KERNEL_MODE, USER_MODE, GUEST_MODE = 1, 2, 5
GROUP_WITH_IDS = 12
L1_LOAD, STORE = 0x142, 0x24
PID = 100
START = 10**12
MS = 10**6


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def ints(*values):
    return struct.pack(f"<{len(values)}I", *values)


def padded(data):
    return data + bytes(8 - len(data) % 8)


def string(text):
    data = padded(text.encode())
    return ints(len(data)) + data


def strings(*texts):
    return ints(len(texts)) + b"".join(map(string, texts))


def record(kind, body=b"", misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


ROUND = record(68)


@dataclass
class Event:
    name: str = "cpu/mem-loads,ldlat=30/P"
    type: int = RAW
    config: int = 0x1cd
    fields: int = MEMORY
    id: int = 1
    period: int = 1
    read_format: int = 0
    attr_size: int = 128

    def attr(self):
        sample_id_all, precise = 1 << 18, 2 << 15 if self.type == RAW else 0
        head = ints(self.type, self.attr_size) + words(
            self.config, self.period, self.fields, self.read_format, sample_id_all | precise)
        return head.ljust(self.attr_size, b"\0")

    def pack(self, *parts):
        return b"".join(data for field, data in parts if self.fields & field)

    def sample(self, time, address=0, *, ip=0x401000, pid=PID, tid=None, cpu=0, period=1, weight=0,
               source=L1_LOAD, physical=0, chain=(), readings=(), mode=USER_MODE):
        """`readings` holds pairs of an event and its running count."""
        counts = b"".join(words(count, event.id) for event, count in readings)
        return record(9, self.pack(
            (IDENTIFIER, words(self.id)), (IP, words(ip)), (TID, ints(pid, tid or pid)),
            (TIME, words(START + time)), (ADDR, words(address)), (ID, words(self.id)),
            (CPU, words(cpu)), (PERIOD, words(period)), (READ, words(len(readings)) + counts),
            (CALLCHAIN, words(len(chain), *chain)), (WEIGHT, words(weight)),
            (DATA_SRC, words(source)), (PHYS_ADDR, words(physical))), mode)

    def side(self, kind, body, time, misc=USER_MODE, pid=PID, tid=None):
        """With None for the time, it is one that perf made up."""
        return record(kind, body + self.pack(
            (TID, ints(pid, tid or pid)), (TIME, words(0 if time is None else START + time)),
            (ID, words(self.id)), (CPU, words(0)), (IDENTIFIER, words(self.id))), misc)

    def comm(self, time, name, pid=PID, is_exec=False):
        return self.side(3, ints(pid, pid) + padded(name.encode()), time, is_exec << 13, pid)

    def mmap(self, time, start, length, path, pid=PID, is_code=False):
        protection, private = 5 if is_code else 3, 2
        body = ints(pid, pid) + words(start, length, 0, 0, 0, 0) + ints(protection, private)
        return self.side(10, body + padded(path.encode()), time, USER_MODE | (not is_code) << 13,
                         pid)

    def fork(self, time, pid, tid, parent=PID):
        return self.side(7, ints(pid, parent, tid, parent) + words(START + time), time)

    def switch(self, time, is_out, is_preemption=False):
        return self.side(14, b"", time, is_out << 13 | is_preemption << 14)

    def lost(self, time, count):
        return self.side(2, words(self.id, count), time)


def compressed(data, kind, step=50):
    """One zstd frame of stored blocks, spread over records that cut the inner ones anywhere."""
    frame = b"\x28\xb5\x2f\xfd\x00\x38"
    for start in range(0, len(data), step):
        block = data[start:start + step]
        frame += (len(block) << 3).to_bytes(3, "little") + block
    pieces = [frame[start:start + 2 * step] for start in range(0, len(frame), 2 * step)]
    return [record(kind, piece if kind == 81 else padded(words(len(piece)) + piece))
            for piece in pieces]


def with_names(events, features):
    names = ints(len(events), events[0].attr_size) + b"".join(
        event.attr() + ints(1) + string(event.name) + words(event.id) for event in events)
    return dict(sorted({6: string("x86_64"), 12: names, **(features or {})}.items()))


def as_pipe(events, records, features=None):
    return b"".join([
        b"PERFILE2", words(16), *(record(64, event.attr() + words(event.id)) for event in events),
        *(record(80, words(number) + data)
          for number, data in with_names(events, features).items()), *records])


def as_file(events, records, features=None):
    features, data = with_names(events, features), b"".join(records)
    ids = words(*(event.id for event in events))
    attrs = b"".join(event.attr() + words(104 + 8 * index, 8) for index, event in enumerate(events))
    data_offset = 104 + len(ids) + len(attrs)
    table, place = b"", data_offset + len(data) + 16 * len(features)
    for section in features.values():
        table += words(place, len(section))
        place += len(section)
    header = words(104, events[0].attr_size + 16, 104 + len(ids), len(attrs), data_offset,
                   len(data), 0, 0, sum(1 << number for number in features), 0, 0, 0)
    return b"".join([b"PERFILE2", header, ids, attrs, data, table, *features.values()])


TWO_SOCKETS = {
    7: ints(4, 4),
    13: strings("0-1", "2-3") + strings("0-1", "2", "3"),
    14: ints(2) + b"".join(ints(node) + words(0, 0) + string(cpus)
                           for node, cpus in [(0, "0-2"), (5, "3")]),
    20: ints(1, 2) + b"".join(ints(1, 64, 64, ways) + string(kind) + string(size) + string("0-1")
                              for kind, ways, size in [("Instruction", 8, "32K"),
                                                       ("Data", 12, "48K")]),
}


def a_bit_of_everything():
    """Events, records and features."""
    loads = Event(fields=MEMORY | CALLCHAIN | PHYS_ADDR | READ, read_format=GROUP_WITH_IDS)
    cycles = Event("cycles", HARDWARE, 0, COMMON | PERIOD, id=2)
    build_id = record(0, ints(0) + bytes(range(1, 25)) + padded(b"/no/such"), USER_MODE)
    return [loads, cycles], [
        loads.comm(None, "seed"), loads.mmap(None, 0x400000, 0x2000, "/no/such", is_code=True),
        loads.mmap(1, 0x7000, 0x1000, "[heap]"), loads.fork(2, 101, 101),
        loads.sample(9, 0x7040, weight=80, physical=0x1040, chain=[2**64 - 512, 0x401000, 0x400800],
                     readings=[(loads, 3), (cycles, 900)]),
        cycles.sample(5, period=7, pid=101), ROUND, loads.switch(10, True),
        loads.switch(20, False), loads.lost(21, 2), loads.comm(22, "next", is_exec=True), ROUND,
    ], {2: build_id, 11: strings("perf", "record"), **TWO_SOCKETS}


def write_seeds(folder):
    events, records, features = a_bit_of_everything()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "file").write_bytes(as_file(events, records, features))
    (folder / "pipe").write_bytes(as_pipe(events, records, features))
    (folder / "threads").write_bytes(b"NEXTFILE".join([
        as_file(events, [], {**features, 24: words(1)}), b"".join(records[:5]),
        b"".join(compressed(b"".join(records[5:]), 81))]))
    for kind in (81, 83):
        (folder / f"zstd-{kind}").write_bytes(as_pipe(events, compressed(b"".join(records), kind)))


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]))
