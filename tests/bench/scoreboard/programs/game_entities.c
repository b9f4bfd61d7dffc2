// Each frame moves every entity, and so pulls in a line of a 320-byte struct for 16 bytes of it.
#include "workload.h"

#define ENTITIES 150000

struct entity {
    char name[64];
    float x, y;
    int inventory[40];
    float speed_x, speed_y;
    char script[80];
};

struct motion {
    float x, y, speed_x, speed_y;
};

static struct entity *entities;
static struct motion *motions;

static void move_entities(void) {
    for (int i = 0; i < ENTITIES; i++) {
        entities[i].x += entities[i].speed_x;
        entities[i].y += entities[i].speed_y;
    }
}

static void move_motions(void) {
    for (int i = 0; i < ENTITIES; i++) {
        motions[i].x += motions[i].speed_x;
        motions[i].y += motions[i].speed_y;
    }
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    entities = allocate(ENTITIES, sizeof *entities);
    motions = allocate(ENTITIES, sizeof *motions);
    for (int i = 0; i < ENTITIES; i++)
        entities[i].speed_x = motions[i].speed_x = (float)(i % 5);
    long done = 0;
    for (start_clock(); !workload.over; done++)
        (workload.fixed ? move_motions : move_entities)();
    return print_rate(done);
}
