// A thread, a function, a variable and a source line that are all named like HTML tags.
#include <pthread.h>
#include <time.h>

volatile long counter __asm__("\"<u>counter\"");

__attribute__((noinline)) void count(void) __asm__("\"<img src=x>\"");

void count(void) {
    for (int turn = 0; turn < 1000000; turn++)
        counter++; // <i>a comment</i>
}

int main(void) {
    pthread_setname_np(pthread_self(), "<b>thread</b>");
    while (clock() < CLOCKS_PER_SEC / 4)
        count();
    return 0;
}
