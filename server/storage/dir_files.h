// What each file in a data directory is for, by its name.
#pragma once

#define KEPT_WORLD_FILE "kept-world.json"

typedef enum {
    DIR_FILE_OTHER, // the user's own, or one that was left half written
    DIR_FILE_TRACE,
    DIR_FILE_CONTENT, // named by its bytes, and needed by some trace
    DIR_FILE_RECORD,  // describes the world
    DIR_FILE_SECRET,  // belongs to the server rather than to its world
    DIR_FILE_LOCAL,   // means something only in this very directory
} dir_file_role;

dir_file_role dir_file_role_of(const char *name);
