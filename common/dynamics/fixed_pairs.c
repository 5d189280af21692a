// Makes a body's contacts with all that it cannot push, together, so that pieces which adjoin are one
// surface.
//
// The pieces come from the body's own near pairs. So they are those that it can meet, a client that predicts
// it holds them, and nothing is kept about who adjoins whom. A piece whose load another bears has a contact
// with no points, which reports its touch, and shows that the piece was taken into account. Any new manifold
// has all the body's others made again, and so does the loss of such a piece. A neighbour that comes or goes
// therefore counts at once.
#include "common/dynamics/body_motion.h"
#include "common/dynamics/near_pair.h"
#include "common/dynamics/pair_frame.h"

enum {
    FIXED_GRAIN = 64,
    // Joined manifolds are used again only with so few pieces, since a predicting client must be sent them
    // all.
    REUSED_PIECES_MAX = 9
};

fixed_pair_set *fixed_pairs_create(void) {
    fixed_pair_set *set = memory_alloc(sizeof *set);
    *set = (fixed_pair_set){0};
    return set;
}

void fixed_pairs_destroy(fixed_pair_set *set) {
    for (size_t i = 0; i < set->workers.count; i++) {
        ARRAY_FREE(set->workers.items[i].pairs);
        ARRAY_FREE(set->workers.items[i].sources);
        seam_set_free(&set->workers.items[i].seams);
    }
    void *blocks[] = {set->workers.items, set->ranges.items, set->firsts.items, set};
    memory_free_all(blocks, COUNT_OF(blocks));
}

void fixed_pairs_begin(scene *physics) {
    fixed_pair_set *set = physics->fixed;
    while (set->workers.count < physics->workers.count) {
        ARRAY_PUSH(set->workers, (fixed_worker){0});
    }
    for (size_t i = 0; i < set->workers.count; i++) {
        set->workers.items[i].pairs.count = 0;
    }
    ARRAY_RESIZE(set->ranges, physics->outputs.count);
}

// One body's turn.
typedef struct {
    const scene *physics;
    uint32_t worker;
    scene_worker *own;
    fixed_worker *scratch;
    const near_body *body;
    bool is_joined; // some piece depends on another
    bool may_reuse; // even so, its contacts may be used again
} fixed_job;

static void begin_output(const fixed_job *job, fixed_pair *put_off) {
    put_off->output = (range_output){job->worker, (uint32_t)job->own->heads.count, 0,
                                     job->own->data[job->physics->data_turn].count};
}

static void end_output(const fixed_job *job, fixed_pair *put_off) {
    put_off->output.count = (uint32_t)job->own->heads.count - put_off->output.first;
}

static far_vec3 turning_reach(const near_body *body) {
    const body_profile *profile = body->profile;
    float most = profile->outer_radius;
    far_vec3 reach = shape_reach(&profile->def.form, &body->axes);
    return vec3_min(vec3_add(reach, vec3(body->swing, body->swing, body->swing)), vec3(most, most, most));
}

// A piece with no manifold may still bury another's face. Which such pieces are near pairs depends on fat
// boxes and on fast_pairs_sift, so this test chooses among them. It must be stricter than any that makes a
// pair near: it follows the same boxes and spheres with less room to spare.
static bool passes_close(const near_body *a, const near_body *b) {
    const float margin = CONTACT_MARGIN_METRES + 0.003f;
    far_vec3 offset = position_offset(&a->position, &b->position);
    far_vec3 travel = vec3_sub(a->travel, b->travel);
    far_vec3 gap =
        vec3_sub(vec3_abs(vec3_add_scaled(offset, travel, -0.5f)),
                 vec3_add_scaled(vec3_add(turning_reach(a), turning_reach(b)), vec3_abs(travel), 0.5f));
    float radius = a->profile->outer_radius + margin;
    if (gap.x > margin || gap.y > margin || gap.z > margin ||
        spheres_pass(offset, travel, radius + b->profile->outer_radius)) {
        return false;
    }
    return b->swing > 0 || sphere_may_reach(&(placed_shape){b->profile->def.form, offset, b->axes},
                                            vec3(0, 0, 0), travel, radius);
}

// Terrain gives a source for each manifold. A body that is close gives one, even if it has none. Returns the
// manifolds.
static uint32_t add_sources(const fixed_job *job, fixed_pair *put_off) {
    pair_manifold found[PAIR_MANIFOLDS_MAX];
    uint32_t count = pair_find_manifolds(job->physics, job->own, &put_off->pair, found);
    for (uint32_t i = 0; i < count; i++) {
        ARRAY_PUSH(job->scratch->sources, (piece_source){put_off, found[i], SEAM_NO_PIECE, SEAM_NO_PIECE});
    }
    if (count == 0 && put_off->pair.head.body_b != 0 && passes_close(put_off->pair.a, put_off->pair.b)) {
        ARRAY_PUSH(job->scratch->sources, (piece_source){.from = put_off, .first_carried = SEAM_NO_PIECE});
    }
    return count;
}

static void fill_piece(const fixed_job *job, const piece_source *source, seam_piece *piece) {
    const near_pair *pair = &source->from->pair;
    const near_body *a = pair->a;
    const near_body *b = pair->b;
    const pair_manifold *alone = &source->alone;
    bool is_ground = pair->head.body_b == 0;
    far_vec3 offset = is_ground ? vec3(0, 0, 0) : position_offset(&a->position, &b->position);
    material surface = pair_surface(job->physics, pair, &alone->touch);
    piece->is_ground = is_ground;
    piece->travel = vec3_sub(b->travel, vec3_cross(b->turn, offset));
    piece->turn = b->turn;
    piece->feel = vec3(surface.friction, surface.restitution, surface.rolling_resistance);
    piece->margin = a->margin + b->margin;
    piece->touch = alone->touch;
    piece->travelled = alone->at_impact ? vec3_sub(offset, alone->offset) : vec3(0, 0, 0);
    piece->time = alone->at_impact ? alone->time : 0;
    piece->has_turned = piece->time > 0 && (is_ground || turn_fast(a, b));
    if (!is_ground) {
        piece->solid =
            place_second(a, b, offset, piece->margin + vec3_length(vec3_sub(a->travel, b->travel)));
    }
}

static bool ground_overlaps(void *context, const placed_shape *probe) {
    const fixed_job *job = context;
    return terrain_overlaps(job->own->ground, &job->body->position, probe);
}

static void add_carrier(const fixed_job *job, uint32_t index) {
    const seam_piece *piece = &job->scratch->seams.pieces.items[index];
    const piece_source *sources = job->scratch->sources.items;
    pair_manifold joined = sources[index].alone;
    joined.touch = piece->touch;
    contact *made = pair_add_contact(job->physics, job->own, &sources[index].from->pair, &joined);
    made->drift_metres = job->is_joined && !job->may_reuse ? CONTACT_STALE_METRES : made->drift_metres;
    for (uint32_t i = sources[index].first_carried; i != SEAM_NO_PIECE; i = sources[i].next_carried) {
        pair_lend_impulses(&sources[i].from->pair, made);
    }
}

// A piece whose load another bears still reports its touch, with the normal of the joined surface.
static void add_carried(const fixed_job *job, uint32_t index) {
    const seam_piece *pieces = job->scratch->seams.pieces.items;
    const piece_source *source = &job->scratch->sources.items[index];
    const near_pair *pair = &source->from->pair;
    far_vec3 normal = pieces[pieces[index].carrier].touch.normal;
    bool touched = pair->old_count && (pair->old[0].flags & CONTACT_TOUCHING);
    float reach = (touched ? 2 : 0.1f) * slop_of(pair->a);
    if (vec3_dot(normal, source->alone.touch.normal) > 0.9999f) {
        reach += float_max(vec3_dot(normal, vec3_sub(pair->a->coasting, pair->b->coasting)), 0);
    }
    bool touching = least_separation(&source->alone.touch) < reach;
    if (touching || job->may_reuse) {
        pair_manifold reported = {.touch = source->alone.touch, .offset = source->alone.offset};
        reported.touch.normal = normal;
        reported.touch.count = 0;
        contact *made = pair_add_contact(job->physics, job->own, pair, &reported);
        made->flags = (uint8_t)((made->flags & ~(CONTACT_BURDENED | CONTACT_TOUCHING)) |
                                (touching ? CONTACT_TOUCHING : 0));
    }
}

// True when both pairs are with bodies, and those stay as they are to each other through the tick.
static bool pieces_keep_together(const near_pair *pair, const near_pair *other) {
    return pair->head.body_b != 0 && vec3_is_zero(pair->b->turn) &&
           vec3_is_zero(vec3_sub(pair->b->travel, other->b->travel));
}

static void join_sources(fixed_job *job) {
    seam_set *seams = &job->scratch->seams;
    piece_source *sources = job->scratch->sources.items;
    uint32_t count = (uint32_t)job->scratch->sources.count;
    ARRAY_RESIZE(seams->pieces, count);
    seam_piece *pieces = seams->pieces.items;
    for (uint32_t i = 0; i < count; i++) {
        fill_piece(job, &sources[i], &pieces[i]);
    }
    seams_join(seams, &(seam_query){.body = place_first(job->body),
                                    .travel = job->body->travel,
                                    .turn = job->body->turn,
                                    .slop = slop_of(job->body),
                                    .ground_overlaps = ground_overlaps,
                                    .context = job});
    job->is_joined = false;
    job->may_reuse = true;
    const near_pair *first_met = NULL;
    for (uint32_t i = 0, met = 0; i < count; i++) {
        if (sources[i].alone.touch.count) {
            first_met = first_met ? first_met : &sources[i].from->pair;
            job->is_joined |= pieces[i].altered || pieces[i].carrier != i;
            job->may_reuse &= ++met <= REUSED_PIECES_MAX && pieces[i].carrier != SEAM_NO_PIECE &&
                              pieces_keep_together(&sources[i].from->pair, first_met) &&
                              least_separation(&sources[i].alone.touch) <= CONTACT_MARGIN_METRES;
        }
        if (pieces[i].carrier != SEAM_NO_PIECE) {
            sources[i].next_carried = sources[pieces[i].carrier].first_carried;
            sources[pieces[i].carrier].first_carried = i;
        }
    }
    for (uint32_t i = 0; i < count; i++) {
        if (i == 0 || sources[i].from != sources[i - 1].from) {
            begin_output(job, sources[i].from);
        }
        if (pieces[i].carrier == i) {
            add_carrier(job, i);
        } else if (pieces[i].carrier != SEAM_NO_PIECE) {
            add_carried(job, i);
        }
        end_output(job, sources[i].from);
    }
}

// A contact with no points does not drift, so it lasts as long as those that bear its load.
static void choose_reused(fixed_pair *first) {
    uint32_t bearing = 0;
    uint32_t lasting = 0;
    const near_pair *bearer = NULL;
    for (fixed_pair *put_off = first; put_off; put_off = put_off->next) {
        const near_pair *pair = &put_off->pair;
        put_off->is_reused = pair_can_reuse(pair);
        bearing += pair->old_count && pair->old->points &&
                   (put_off->is_reused || pair->head.body_b == 0 || passes_close(pair->a, pair->b));
        bearer = !bearer && put_off->is_reused ? pair : bearer;
        lasting += put_off->is_reused && pieces_keep_together(pair, bearer);
    }
    for (fixed_pair *put_off = first; put_off && bearing && lasting == bearing; put_off = put_off->next) {
        const near_pair *pair = &put_off->pair;
        put_off->is_reused |= pair->old_count && !pair->old->points && !(pair->old->flags & CONTACT_SENSOR) &&
                              pieces_keep_together(pair, bearer);
    }
}

static void make_body_contacts(fixed_job *job, fixed_pair *first) {
    if (!first->next) {
        begin_output(job, first);
        pair_make_contacts(job->physics, job->own, &first->pair);
        end_output(job, first);
        return;
    }
    job->scratch->sources.count = 0;
    uint32_t fresh = 0;
    choose_reused(first);
    for (fixed_pair *put_off = first; put_off; put_off = put_off->next) {
        fresh += put_off->is_reused ? 0 : add_sources(job, put_off);
    }
    for (fixed_pair *put_off = first; put_off; put_off = put_off->next) {
        if (put_off->is_reused && fresh) {
            (void)add_sources(job, put_off);
        } else if (put_off->is_reused) {
            begin_output(job, put_off);
            pair_reuse_contacts(job->physics, job->own, &put_off->pair);
            end_output(job, put_off);
        }
    }
    if (fresh) {
        job->body = first->pair.a;
        join_sources(job);
    }
}

static void fixed_task(void *context, size_t begin, size_t end, uint32_t worker) {
    scene *physics = context;
    fixed_job job = {physics, worker, &physics->workers.items[worker],
                     &physics->fixed->workers.items[worker]};
    for (size_t i = begin; i < end; i++) {
        if (physics->fixed->firsts.items[i]) {
            make_body_contacts(&job, physics->fixed->firsts.items[i]);
        }
    }
}

void fixed_pairs_make_contacts(scene *physics) {
    fixed_pair_set *set = physics->fixed;
    size_t count = 0;
    for (size_t i = 0; i < set->workers.count; i++) {
        count += set->workers.items[i].pairs.count;
    }
    if (count == 0) {
        return;
    }
    ARRAY_RESIZE(set->firsts, physics->near_bodies.count);
    fixed_pair **firsts = set->firsts.items;
    for (size_t i = 0; i < set->firsts.count; i++) {
        firsts[i] = NULL;
    }
    for (size_t range = set->ranges.count; range-- > 0;) {
        for (uint32_t i = set->ranges.items[range].count; i-- > 0;) {
            fixed_pair *put_off = fixed_pair_at(set, range, i);
            put_off->next = firsts[put_off->pair.head.body_a];
            firsts[put_off->pair.head.body_a] = put_off;
        }
    }
    workers_run(physics->options.pool, set->firsts.count, FIXED_GRAIN, fixed_task, physics);
}
