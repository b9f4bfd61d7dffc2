// CPython 3.7 and later.
#include "program/runtime.h"

// The GIL is two conditions and their mutexes. The interpreter's other locks lie on the heap.
static const struct lock_variable locks[] = {
    {"_PyRuntime", "GIL",
     "Only the thread that holds Python's global interpreter lock runs Python code, so more "
     "threads do not compute faster. Use processes (ProcessPoolExecutor), move the work into a "
     "library that releases the lock, such as NumPy, or use a free-threaded Python."},
    {0},
};

const struct runtime python_runtime = {
    .locks = locks,
};
