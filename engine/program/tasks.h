// Tasks: what a runtime runs on its threads and moves between them, such as goroutines. And the
// waits that only a runtime can explain.
#pragma once

#include "program/program.h"

// 1, 2, 3... for the task that runs in a sampled state, in order of first sight; or 0.
uint64_t thread_task(struct thread *thread, const struct user_state *user);

// As the hook `explain_sleep`.
bool thread_explain_sleep(struct thread *thread, const struct user_state *user,
                          struct event *event);

// A thread of each running process whose tasks can be polled, then NULL. Start `place` at 0.
struct thread *program_next_with_tasks(struct program *program, size_t *place);
void thread_poll_waits(struct thread *thread, parked_visitor *visit, void *context);
