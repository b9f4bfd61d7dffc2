"""Gives an imported experiment a machine's sizes. As a script: other_machine.py FILE LINE PAGE."""
import contextlib
import ctypes
import sqlite3
import struct
import sys

XXH3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
XXH3.restype, XXH3.argtypes = ctypes.c_uint64, [ctypes.c_char_p, ctypes.c_size_t]


def hashed(data):
    return XXH3(data, len(data))


def add_row(database, table, **cells):
    """With the checksum that docs/format.md describes."""
    (row,) = database.execute(f"SELECT count(*) + 1 FROM {table}").fetchone()
    words = [row, *(hashed(cell.encode()) if isinstance(cell, str) else cell
                    for cell in cells.values())]
    checksum = hashed(struct.pack(f"<{len(words)}Q", *words)) + sum(
        hashed(name.encode()) for name in cells)
    database.execute(f"INSERT INTO {table} VALUES({'?, ' * len(words)}?)",
                     [row, *cells.values(), checksum & 0x7fffffff])


def as_recorded_on(file, line, page):
    """Its caches hold 128 KiB in 8 ways, and 1 MiB in 16."""
    with contextlib.closing(sqlite3.connect(file)) as database, database:
        for level, size, ways in (1, 128 << 10, 8), (2, 1 << 20, 16):
            add_row(database, "caches", level=level, size=size, line_size=line, ways=ways,
                    sets=size // ways // line)
        add_row(database, "facts", name="page_size", text="", number=page)
    return file


if __name__ == "__main__":
    as_recorded_on(sys.argv[1], *map(int, sys.argv[2:]))
