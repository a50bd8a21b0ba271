/*
 * Numbers that look random, and are the same on every run.
 */

#ifndef MESH_T_RANDOM_TEST_H
#define MESH_T_RANDOM_TEST_H


#include <stdint.h>


static uint64_t seed = 1;


static inline unsigned
below(unsigned n)
{
    seed = seed * 6364136223846793005U + 1442695040888963407U;

    return (unsigned) (seed >> 33) % n;
}


#endif /* MESH_T_RANDOM_TEST_H */
