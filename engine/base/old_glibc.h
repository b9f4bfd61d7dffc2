// What the sources use of a glibc later than 2.28, and of its kernel's headers. The build puts this
// before every file where the system lacks any of it.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#if !__GLIBC_PREREQ(2, 30)
#define gettid() ((pid_t)syscall(SYS_gettid))
#define tgkill(process, thread, signal) ((int)syscall(SYS_tgkill, process, thread, signal))
#endif

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434 // on every architecture
#endif
