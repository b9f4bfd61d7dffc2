// Finds the program's own call of a lock function, under the library's frames in a wait's stack.
#pragma once

#include "locate/naming/naming.h"

// Makes that call the leaf of the event's stack. For an event without WAIT_KIND, returns the kind
// that the frames show, or WAIT_FUTEX.
enum wait_kind end_stack_at_lock_call(struct naming *naming, struct event *event);
// The same for a wait that a runtime has explained, whose own libraries lie inside the call.
void end_stack_at_own_call(struct naming *naming, struct event *event);
