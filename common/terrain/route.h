// Divides a ray or a sweep into equal legs, and passes over those that cannot touch anything. Which legs
// are passed over never changes where the others begin, so it never changes a result.
#pragma once

#include "common/terrain/locale.h"

typedef struct {
    const locale *here;
    dvec3 start, travel;
    dvec3 reach; // half the size of what travels
    int32_t legs, next, stride;
} route;

typedef struct {
    double from, to; // fractions of the travel
    aabb area;
} route_leg;

route route_of(const locale *here, dvec3 start, dvec3 travel, dvec3 reach, double leg_metres);
// False at the end of the route.
bool route_next(route *way, route_leg *leg);
