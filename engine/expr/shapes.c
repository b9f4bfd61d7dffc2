#include "expr/shapes.h"

bool shape_is(const struct shape *shape, enum token_id token) {
    return shape->token == &tokens[token] && shape->divisor == 1;
}

bool shape_is_code(const struct shape *shape) {
    return !shape->is_guarded &&
           (shape_is(shape, TOKEN_LEAF) || shape_is(shape, TOKEN_SYMBOL) ||
            shape_is(shape, TOKEN_MODULE) || shape_is(shape, TOKEN_SOURCE_LINE) ||
            shape_is(shape, TOKEN_INSTRUCTION));
}

bool shape_is_time(const struct shape *shape) {
    return shape->token == &tokens[TOKEN_TSTAMP];
}

bool shape_is_virtual_address(const struct shape *shape) {
    return shape->token == &tokens[TOKEN_VADDR] || shape->token == &tokens[TOKEN_SOBJ];
}

bool shape_uses_data_address(const struct shape *shape) {
    static const enum token_id from_address[] = {
        TOKEN_VADDR,        TOKEN_PADDR,       TOKEN_DOBJ,    TOKEN_REGION,  TOKEN_DATA_TYPE,
        TOKEN_DATA_FIELD,   TOKEN_ALLOC_SITE,  TOKEN_BLOCK,   TOKEN_MAPPING, TOKEN_BACKING,
        TOKEN_BACKING_ADDR, TOKEN_EA_PAGESIZE, TOKEN_EA_LGRP, TOKEN_ORIGIN,
    };
    for (size_t i = 0; i < COUNT_OF(from_address); i++)
        if (shape->uses[from_address[i]])
            return true;
    return false;
}
