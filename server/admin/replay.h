// The admin API on a recording: what reads the world works as on a server, and changes are refused.
#pragma once

#include "server/admin/admin.h"

// As admin_advance. While the call is not done, ask again after each playback_advance.
bool admin_advance_on_recording(admin_call *call, trace_playback *playback);

// Keeps the call coming back until a seek has ended. `seek_number` is 0 if the seek was refused.
bool call_follow_seek(admin_call *call, trace_playback *playback, uint64_t seek_number, failure *why);
