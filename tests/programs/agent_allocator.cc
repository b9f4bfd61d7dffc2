// Another allocator, to be preloaded. Like the real ones, it takes a mutex and maps memory from
// inside malloc, and its operator new does not call malloc.
#include <cerrno>
#include <cstring>
#include <new>
#include <pthread.h>
#include <sys/mman.h>

namespace {

constexpr size_t ARENA = size_t(1) << 28;
pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
char *arena, *last;
size_t used;

size_t &size_of(void *block) {
    return static_cast<size_t *>(block)[-1];
}

void *take(size_t size, size_t alignment = 16) {
    pthread_mutex_lock(&mutex);
    if (!arena)
        arena = static_cast<char *>(mmap(nullptr, ARENA, PROT_READ | PROT_WRITE,
                                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    size_t start = (used + sizeof(size_t) + alignment - 1) & -alignment;
    char *block = start < ARENA && size < ARENA - start ? arena + start : nullptr;
    if (block) {
        size_of(last = block) = size;
        used = start + size;
    } else {
        errno = ENOMEM;
    }
    pthread_mutex_unlock(&mutex);
    return block;
}

// Only the newest block is used again.
void give_back(void *block) {
    pthread_mutex_lock(&mutex);
    if (block && block == last)
        used = last - arena - sizeof(size_t);
    pthread_mutex_unlock(&mutex);
}

void *take_or_throw(size_t size, size_t alignment = 16) {
    return take(size, alignment) ?: throw std::bad_alloc();
}

} // namespace

extern "C" {

void *malloc(size_t size) {
    return take(size);
}

void free(void *block) {
    give_back(block);
}

void *calloc(size_t count, size_t size) {
    void *block = take(size && count > ARENA / size ? ARENA : count * size);
    return block ? memset(block, 0, count * size) : nullptr;
}

void *realloc(void *old, size_t size) {
    void *block = take(size);
    return block && old ? memcpy(block, old, size < size_of(old) ? size : size_of(old)) : block;
}

void *aligned_alloc(size_t alignment, size_t size) {
    return take(size, alignment);
}

int posix_memalign(void **block, size_t alignment, size_t size) {
    return alignment % sizeof(void *) ? EINVAL : (*block = take(size, alignment)) ? 0 : ENOMEM;
}

size_t malloc_usable_size(void *block) {
    return size_of(block);
}
}

// libstdc++ builds the other forms on these.

void *operator new(size_t size) {
    return take_or_throw(size);
}

void *operator new[](size_t size) {
    return take_or_throw(size);
}

void *operator new(size_t size, std::align_val_t alignment) {
    return take_or_throw(size, static_cast<size_t>(alignment));
}

void operator delete(void *block) noexcept {
    give_back(block);
}

void operator delete(void *block, size_t) noexcept {
    give_back(block);
}

void operator delete(void *block, std::align_val_t) noexcept {
    give_back(block);
}
