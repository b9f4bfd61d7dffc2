#include "query/request.h"

#include <ctype.h>
#include <string.h>

// The length of the first item: up to a comma that is outside all brackets and quotes.
static size_t item_length(const char *list) {
    size_t length = 0;
    char quote = 0;
    for (int depth = 0; list[length] && (list[length] != ',' || depth > 0 || quote); length++) {
        char character = list[length];
        if (quote && character == '\\' && list[length + 1])
            length++;
        else if (quote)
            quote = character == quote ? 0 : quote;
        else if (character == '"' || character == '\'')
            quote = character;
        else
            depth += (character == '(') - (character == ')');
    }
    return length;
}

struct error *split_list(const char *list, string_list *items) {
    for (const char *rest = list;; rest++) {
        rest += strspn(rest, " \t");
        size_t length = item_length(rest), kept = length;
        while (kept && isspace((unsigned char)rest[kept - 1]))
            kept--;
        if (!kept)
            return error_usage("'%s' has an empty item; name objects such as Vaddr,Thread", list);
        ARRAY_PUSH(items, copy_substring(rest, kept));
        rest += length;
        if (!*rest)
            return NULL;
    }
}

struct error *split_objects(const char *list, string_list *storage, struct query *query) {
    size_t first = storage->count;
    TRY(split_list(list, storage));
    query->by_count = 0;
    if (storage->count - first > QUERY_KEYS_LIMIT)
        return error_usage("a table can have at most %d objects", QUERY_KEYS_LIMIT);
    for (size_t i = first; i < storage->count; i++)
        query->by[query->by_count++] = storage->items[i];
    return NULL;
}
