// The values that the server, its clients and games all exchange.
// Y is up, axes are right-handed, and units are SI.
#ifndef FARFIELD_TYPES_H
#define FARFIELD_TYPES_H

#include <stdint.h>

// Marks the functions that the libraries export.
#if defined(__GNUC__) && !defined(_WIN32)
#define FAR_API __attribute__((visibility("default")))
#else
#define FAR_API
#endif

#define FAR_CHUNK_METRES 32
#define FAR_SLAB_CHUNKS 64

// Names one entity for the life of a world and is never given to another. 0 names none.
typedef uint64_t far_id;

typedef struct far_vec3 {
    float x, y, z;
} far_vec3;

typedef struct far_quat {
    float x, y, z, w;
} far_quat;

// A point, as the chunk that holds it and the offset from that chunk's minimum corner.
// Each offset is in [0, 32), is a multiple of 2^-19 m and is never -0.
typedef struct far_position {
    int64_t chunk[3];
    float local[3];
} far_position;

#endif
