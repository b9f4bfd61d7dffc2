// A virtual machine that mobj cannot know: a libjvm.so with none of HotSpot's tables, which runs
// generated code. Built with -DLIBRARY it is that library, and without it the launcher.
void run_generated_code(void);

#ifdef LIBRARY
#include <string.h>
#include <sys/mman.h>

void run_generated_code(void) {
    static const unsigned char loop[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3}; // dec rdi; jnz; ret
    void *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ((void (*)(long))memcpy(code, loop, sizeof loop))(2000000000);
}
#else
int main(void) {
    run_generated_code();
}
#endif
