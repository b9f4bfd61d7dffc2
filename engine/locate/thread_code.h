// A thread's code and data, as the decoder asks for them.
#pragma once

#include "isa/isa.h"
#include "program/program.h"

struct isa_code thread_code(const struct thread *thread);
