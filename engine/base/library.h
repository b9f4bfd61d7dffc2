// Loads a library at its first use. Capstone, libpfm4, libmicrohttpd and ICU have large tables that
// the loader must relocate; linked in the usual way, they would take most of a short query's time.
#pragma once

#include "base/error.h"

// May be called again. The library stays loaded.
MUST_CHECK struct error *library_load(const char *soname);

// A function of a library that is loaded, with its header's type: LOADED(pfm_initialize)().
#define LOADED(function)                                                                           \
    ({                                                                                             \
        static void *_Atomic address_;                                                             \
        if (!address_)                                                                             \
            address_ = library_function(#function);                                                \
        (__typeof__(&function))address_;                                                           \
    })

void *library_function(const char *name);
