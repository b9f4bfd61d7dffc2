// Adds up two fields of each account in a large array. They are 16 of its 256 bytes, and lie in
// different cache lines. The fix keeps those two in an array of their own.
#include "sample.h"

enum {
    ACCOUNTS = 1 << 18
};

struct account {
    long balance;
    char owner[88];
    char is_closed;
    long overdraft;
    char address[144];
};

struct funds {
    long balance, overdraft;
};

struct account accounts[ACCOUNTS];
struct funds funds[ACCOUNTS];

__attribute__((noinline)) static long available_in_accounts(void) {
    long sum = 0;
    for (long i = 0; i < ACCOUNTS; i++)
        sum += OPAQUE(accounts[i].balance + accounts[i].overdraft);
    return sum;
}

__attribute__((noinline)) static long available_in_funds(void) {
    long sum = 0;
    for (long i = 0; i < ACCOUNTS; i++)
        sum += OPAQUE(funds[i].balance + funds[i].overdraft);
    return sum;
}

int main(int argc, char **argv) {
    read_options(argc, argv, NULL);
    memset(accounts, 1, sizeof accounts);
    memset(funds, 1, sizeof funds);
    long passes = 0;
    double start = now();
    for (; !passes || now() < start + seconds; passes++)
        OPAQUE(fixed ? available_in_funds() : available_in_accounts());
    printf("%.0f million accounts a second\n", (double)passes * ACCOUNTS / (now() - start) / 1e6);
    return 0;
}
