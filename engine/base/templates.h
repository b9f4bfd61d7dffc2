// The argument lists in C++ and Rust names, which can make a name hundreds of characters long.
#pragma once

// Both take any text with names in it. The caller frees the result.

// Shortens each long list, from the inside out: map<int, vector<...>>.
char *abridge_templates(const char *text);
// Leaves the lists out, and the brackets round a Rust path: Mutex::lock for <Mutex<T>>::lock.
char *strip_templates(const char *text);
