// A mover's float settings as a table, so that their defaults, checks and bytes come from one list.
#pragma once

#include "common/dynamics/body_def.h"

typedef struct {
    const char *name;
    size_t offset;
    float usual, low, high;
} float_setting;

// In the order that files and packets hold them.
typedef struct {
    const float_setting *rows;
    size_t count;
} setting_table;

extern const setting_table character_settings, vehicle_settings;

static inline float setting_value(const float_setting *setting, const void *def) {
    float value;
    memcpy(&value, (const char *)def + setting->offset, sizeof value);
    return value;
}

static inline void setting_store(const float_setting *setting, void *def, float value) {
    memcpy((char *)def + setting->offset, &value, sizeof value);
}

static inline void settings_set_usual(setting_table table, void *def) {
    for (size_t i = 0; i < table.count; i++) {
        setting_store(&table.rows[i], def, table.rows[i].usual);
    }
}

static inline bool settings_in_range(setting_table table, const void *def, failure *why) {
    for (const float_setting *row = table.rows; row < table.rows + table.count; row++) {
        if (!check_range(setting_value(row, def), row->low, row->high, row->name, why)) {
            return false;
        }
    }
    return true;
}

static inline void read_settings(byte_reader *reader, setting_table table, void *def) {
    for (size_t i = 0; i < table.count; i++) {
        setting_store(&table.rows[i], def, read_f32(reader));
    }
}
