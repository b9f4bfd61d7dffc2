// V8 and Node, which are linked into the executable.
#include "program/runtime.h"

const struct runtime v8_runtime = {
    .helper_threads = NAMES("node::(anonymous namespace)::PlatformWorkerThread", "v8::platform::")};
