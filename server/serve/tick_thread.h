// The thread that drives the host. It sleeps until an absolute deadline, and touches no socket or file:
// datagrams and admin calls reach it through queues. These functions are for other threads.
#pragma once

#include "server/admin/admin.h"
#include "server/host/host_drive.h"
#include "server/os/sockets.h"
#include "server/serve/event_feed.h"
#include "server/storage/spent_tokens.h"

typedef struct tick_thread tick_thread;

// It exists before it starts, so that the journal can be given something to wake.
tick_thread *tick_thread_create(void);
// Once the journal is closed.
void tick_thread_destroy(tick_thread *ticker);
// Takes the tick_thread.
void tick_thread_wake(void *context);

typedef struct {
    host_options hosting; // the thread fills in the callbacks
    const bound_socket *game;
    spent_tokens *spent;
    event_feed *events;
    // Called on the tick's thread when there are calls to collect or new events, and when it has ended.
    void (*progress)(void *context);
    void *context;
} tick_thread_options;

void tick_thread_start(tick_thread *ticker, const tick_thread_options *options);
// Begins a shutdown, unless one has begun.
void tick_thread_ask_to_stop(tick_thread *ticker);
// From then on, every call has been handed back and new ones are abandoned.
bool tick_thread_has_ended(tick_thread *ticker);
// Waits for it to end, and sends the last datagrams. The world and the journal are then the caller's.
void tick_thread_join(tick_thread *ticker);

// The call belongs to the tick's thread until tick_thread_collect gives back its `owner`. There is at most
// one for each admin connection, which bounds the queue.
void tick_thread_submit(tick_thread *ticker, admin_call *call, void *owner);
// NULL when no more are done.
void *tick_thread_collect(tick_thread *ticker);

typedef struct {
    uint32_t players;   // connected, or awaited
    uint64_t last_tick; // at which there was one; 0 if there never was
} attendance;

attendance tick_thread_attendance(tick_thread *ticker);
// How long it has been at one piece of work; 0 while it sleeps.
uint64_t tick_thread_busy_ns(tick_thread *ticker);
// Ends the process from that thread, so that a core dump shows where it was stuck.
void tick_thread_abort(tick_thread *ticker);
