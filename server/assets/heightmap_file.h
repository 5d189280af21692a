// Turns the files that terrain tools export into the samples that the ground is made of: 16 unsigned bits for
// a height, and a byte for a material.
#pragma once

#include "common/terrain/terrain_def.h"
#include "server/os/file_image.h"

// Each of these two replaces `file` unless it holds such samples already.

// Settles the size and the source of `def`. With `doubt`, it refuses a raw file that is ground only in
// another layout than `def` gives, unless the world file has stated both its type and its byte order.
bool heightmap_file_decode(heightmap_def *def, file_image *file, bool doubt, failure *why);
// After the heights.
bool material_file_decode(const heightmap_def *def, file_image *file, failure *why);

// Changes `height` and `height_scale` from what the world file says of its source to what holds for the
// samples that were made of it.
bool heightmap_place_samples(terrain_def *def, failure *why);
