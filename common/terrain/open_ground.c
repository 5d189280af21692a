// Lowers a ball onto each triangle that it could touch, and keeps the highest stop.
#include "common/terrain/open_ground.h"

#include "common/terrain/locale.h"

enum {
    SIDE_SAMPLES_MAX = 8
};

// Points are measured from the ball's vertical axis, and heights from the frame.
typedef struct {
    float radius;
    float height;     // the highest stop so far
    far_vec3 contact; // and the ground that causes it
} drop;

static void stop_at(drop *ball, far_vec3 point) {
    float rise_squared = ball->radius * ball->radius - point.x * point.x - point.z * point.z;
    if (rise_squared > 0 && point.y + float_sqrt(rise_squared) > ball->height) {
        ball->height = point.y + float_sqrt(rise_squared);
        ball->contact = point;
    }
}

static void stop_on_edge(drop *ball, far_vec3 from, far_vec3 to) {
    far_vec3 edge = vec3_sub(to, from);
    float inverse_run = 1 / (edge.x * edge.x + edge.z * edge.z);
    float across = from.x * edge.z - from.z * edge.x;
    float circle_squared = ball->radius * ball->radius - across * across * inverse_run;
    if (circle_squared > 0) {
        float nearest = -(from.x * edge.x + from.z * edge.z) * inverse_run;
        float uphill = edge.y * float_sqrt(circle_squared * inverse_run / vec3_dot(edge, edge));
        stop_at(ball, vec3_add_scaled(from, edge, float_clamp(nearest + uphill, 0, 1)));
    }
}

// The triangle's right angle is at `bend`, between the ends of its cell's diagonal.
static void stop_on_triangle(drop *ball, far_vec3 low, far_vec3 bend, far_vec3 high, float inverse_spacing) {
    bool along_x = bend.x > low.x;
    float slope_x = (along_x ? bend.y - low.y : high.y - bend.y) * inverse_spacing;
    float slope_z = (along_x ? high.y - bend.y : bend.y - low.y) * inverse_spacing;
    float secant = float_sqrt(1 + slope_x * slope_x + slope_z * slope_z);
    float on_plane = low.y - slope_x * low.x - slope_z * low.z + ball->radius * secant;
    if (on_plane <= ball->height) {
        return;
    }
    float back = ball->radius / secant;
    far_vec3 point = vec3(slope_x * back, on_plane - back, slope_z * back);
    float past_diagonal = (point.x - low.x) - (point.z - low.z);
    bool over_diagonal = along_x ? past_diagonal < 0 : past_diagonal > 0;
    bool over_first = along_x ? point.z < low.z : point.x < low.x;
    bool over_second = along_x ? point.x > high.x : point.z > high.z;
    if (over_diagonal) {
        stop_on_edge(ball, low, high);
    }
    if (over_first) {
        stop_on_edge(ball, low, bend);
    }
    if (over_second) {
        stop_on_edge(ball, bend, high);
    }
    if (!over_diagonal && !over_first && !over_second) {
        ball->height = on_plane;
        ball->contact = point;
    }
}

typedef struct {
    int columns, rows; // of cells
    float x, z;        // of the first sample
    float spacing;
    float heights[SIDE_SAMPLES_MAX][SIDE_SAMPLES_MAX];
} sample_patch;

static float steepest_rise_squared(const sample_patch *patch) {
    float most = 0;
    for (int i = 0; i < patch->columns; i++) {
        for (int j = 0; j < patch->rows; j++) {
            const float *near = &patch->heights[i][j];
            const float *far = &patch->heights[i + 1][j];
            float rises[4] = {far[0] - near[0], far[1] - far[0], far[1] - near[1], near[1] - near[0]};
            most = float_max(most, float_max(rises[0] * rises[0] + rises[1] * rises[1],
                                             rises[2] * rises[2] + rises[3] * rises[3]));
        }
    }
    return most;
}

// Only cells within `reach` of the axis are tried.
static void stop_on_patch(drop *ball, const sample_patch *patch, float reach) {
    float size = patch->spacing;
    for (int i = 0; i < patch->columns; i++) {
        float x = patch->x + (float)i * size;
        for (int j = 0; j < patch->rows && x <= reach && x + size >= -reach; j++) {
            float z = patch->z + (float)j * size;
            if (z <= reach && z + size >= -reach) {
                far_vec3 low = vec3(x, patch->heights[i][j], z);
                far_vec3 high = vec3(x + size, patch->heights[i + 1][j + 1], z + size);
                stop_on_triangle(ball, low, vec3(high.x, patch->heights[i + 1][j], z), high, 1 / size);
                stop_on_triangle(ball, low, vec3(x, patch->heights[i][j + 1], high.z), high, 1 / size);
            }
        }
    }
}

bool terrain_rest_on_open_ground(terrain_view *view, const far_position *frame,
                                 const open_ground_query *query, ball_rest *rest) {
    if (!view->ground->firm) {
        return false;
    }
    dvec3 origin;
    const locale here = locale_of(view, frame, &origin);
    const aabb area = {dvec3_add(origin, dvec3_of(query->low)), dvec3_add(origin, dvec3_of(query->high))};
    if (locale_has_voxels(&here, &area)) {
        return false;
    }
    if (view->ground->def.type == TERRAIN_FLAT) {
        *rest = (ball_rest){(float)(grid_height(&here, 0, 0) - origin.y) + query->radius, {0, 1, 0}};
        return true;
    }
    cell_range cells = grid_cells_under(&here, &area);
    sample_patch patch;
    patch.columns = cells.last[0] - cells.first[0] + 1;
    patch.rows = cells.last[1] - cells.first[1] + 1;
    if (patch.columns >= SIDE_SAMPLES_MAX || patch.rows >= SIDE_SAMPLES_MAX) {
        return false;
    }
    patch.x = (float)(grid_line(&here, 0, cells.first[0]) - origin.x) - query->x;
    patch.z = (float)(grid_line(&here, 1, cells.first[1]) - origin.z) - query->z;
    patch.spacing = (float)here.spacing;
    for (int i = 0; i <= patch.columns; i++) {
        for (int j = 0; j <= patch.rows; j++) {
            patch.heights[i][j] =
                (float)(grid_height(&here, cells.first[0] + i, cells.first[1] + j) - origin.y);
        }
    }
    float slope_squared = steepest_rise_squared(&patch) / (patch.spacing * patch.spacing);
    if (slope_squared > query->steepest * query->steepest) {
        return false;
    }
    // The ball touches no further from its axis than it would on the steepest of these triangles.
    drop ball = {query->radius, -0x1p100f};
    stop_on_patch(&ball, &patch, query->radius * float_sqrt(slope_squared / (1 + slope_squared)) + 1e-4f);
    far_vec3 outwards = vec3_sub(vec3(0, ball.height, 0), ball.contact);
    *rest = (ball_rest){ball.height, vec3_scale(outwards, 1 / query->radius)};
    return true;
}
