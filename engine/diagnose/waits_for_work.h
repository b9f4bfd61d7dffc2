// Private to diagnose/: sleeps that lose no time, though they are on no condition variable.
#pragma once

// A clause. The calls in which a thread waits for a request, a child or a signal, in libc or the
// kernel.
#define SLEEPS_FOR_WORK                                                                            \
    "FNAME(\"^_*(GI_+|libc_|do_|sys_)?(epoll_p?wait2?|p?poll|p?select|accept4?|wait(4|id|pid)|"    \
    "sig(timed)?wait(info)?|sigsuspend|pause)$\") SOME IN STACK"
