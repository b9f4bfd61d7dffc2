// An expr's insides, and how each token is made from an experiment's columns. Private to expr/.
#pragma once

#include "expr/formula.h"
#include "expr/graph.h"
#include "store/experiment.h"

struct output {
    node_id root;
    struct shape shape;
};

struct expr {
    const struct experiment *experiment;
    struct graph graph;
    ARRAY(struct output) outputs;
};

node_id token_bind(struct graph *graph, const struct experiment *experiment, enum token_id token);
