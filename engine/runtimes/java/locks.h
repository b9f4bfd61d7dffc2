// Tells what a Java thread sleeps for. To the kernel, each sleeps on a condition of its own.
#pragma once

#include "program/runtime.h"

bool java_explain_sleep(struct thread *thread, const struct user_state *user, struct event *event);
