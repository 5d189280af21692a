# Builds game.so, the module that world.json names.
CFLAGS ?= -O2 -g -Wall -Wextra

# include/ holds the headers of the release that wrote this game, and every later server loads what is built
# with them. For an installed release's: make FARFIELD_CFLAGS="$(pkg-config --cflags farfield-game)"
FARFIELD_CFLAGS ?= -Iinclude

# A replay needs the same bits from every build, so these come after CFLAGS. Never add -march=native or
# -ffast-math: they let the compiler fuse and reorder arithmetic.
FLOAT_FLAGS := -fno-fast-math -ffp-contract=off -fno-math-errno \
    $(if $(findstring clang,$(shell $(CC) --version)),,-fexcess-precision=fast) \
    $(if $(filter x86_64%,$(shell $(CC) -dumpmachine)),-mno-fma -mno-fma4 -mno-avx512f)

# With --no-undefined and without -lm, a call to sinf fails here instead of in somebody's replay.
# world->maths has functions that give the same result everywhere.
game.so: $(wildcard *.c *.h include/farfield/*.h) Makefile
	$(CC) -std=c17 $(FARFIELD_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(FLOAT_FLAGS) -fPIC -fvisibility=hidden \
	    -shared -Wl,--no-undefined $(LDFLAGS) $(filter %.c,$^) -o $@

.PHONY: clean
clean:
	rm -f game.so
