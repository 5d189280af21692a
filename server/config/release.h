// The number of this release. The Makefile reads it from here.
#pragma once

#define FARFIELD_RELEASE "0.2.0"
