// What a stack does in an OpenMP program. It is told from the functions that the libraries export,
// so it holds for the stripped ones of a distribution.
#pragma once

#include "store/catalog.h"

enum openmp_role {
    OPENMP_OUTSIDE, // in no parallel region
    OPENMP_WORKS,
    OPENMP_LOCKS,   // at a critical section or an OpenMP lock
    OPENMP_BARRIER, // at one inside a region
    OPENMP_JOINS,   // the thread that began a region, while it starts or awaits the others
    OPENMP_IDLES,   // any other thread, at a region's end or between regions
};

struct openmp_place {
    enum openmp_role role;
    uint64_t call; // the stack of the program's call into the library, or 0
    uint64_t body; // an instruction of the function that the compiler made of the region, or 0
    uint64_t fork; // the stack of the call that began the region, if this thread made it
};

bool uses_openmp(const struct catalog *catalog);
struct openmp_place openmp_place_of(const struct catalog *catalog, uint64_t stack);
