# Builds Farfield into build/. Other configurations take their own folder:
#   make BUILD=build/asan SANITIZE=address,undefined,float-cast-overflow test
BUILD ?= build
OPTIMIZE ?= -O2
CFLAGS ?= -g1
PKG_CONFIG ?= pkg-config
OBJCOPY ?= objcopy
PREFIX ?= /usr/local
RELEASE = $(shell sed -n 's/.* FARFIELD_RELEASE "\(.*\)"/\1/p' server/config/release.h)

CLIENT_PACKAGES := libuv libsodium libxxhash
PACKAGES := $(CLIENT_PACKAGES) libzstd libmicrohttpd libcurl libdw libelf libpng

# A missing case or function is an error in every build, so that a new type cannot be left half made.
WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wdouble-promotion -Wvla -Wformat=2 -Wundef \
    -Wstrict-prototypes -Wmissing-prototypes -Wno-missing-field-initializers \
    -Werror=switch -Werror=implicit-function-declaration $(if $(WERROR),-Werror)
# Results depend on these, so they come last, after whatever CFLAGS holds. See docs/determinism.md.
IS_CLANG := $(findstring clang,$(shell $(CC) --version))
IS_X86 := $(filter x86_64%,$(shell $(CC) -dumpmachine))
FLOAT_FLAGS := -fno-fast-math -ffp-contract=off -fno-math-errno $(if $(IS_CLANG),,-fexcess-precision=fast) \
    $(if $(IS_X86),-mno-fma -mno-fma4 -mno-avx512f)
SANITIZE_FLAGS := $(if $(SANITIZE),-DSANITIZED -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
THREAD_FLAGS := -pthread
INCLUDES := -I. -Icommon/include -Iserver/include -Iprotocol/client/include -D_GNU_SOURCE \
    $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES)))
COMPILE = $(CC) -std=c17 $(OPTIMIZE) $(WARNINGS) $(INCLUDES) $(CPPFLAGS) $(CFLAGS) $(SANITIZE_FLAGS) \
    $(FLOAT_FLAGS) $(THREAD_FLAGS) -fPIC -fvisibility=hidden -MMD -MP
LINK = $(CC) $(SANITIZE_FLAGS) $(LDFLAGS) $(THREAD_FLAGS)
LIBRARIES := $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -lm
# Tests read the program's JSON with cJSON, so that the writer is checked by an independent reader.
TEST_LIBRARIES = $(shell $(PKG_CONFIG) --libs cmocka libcjson)

sources_in = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
objects_of = $(patsubst %.c,$(BUILD)/objects/%.o,$(1))

# A kernel is written once over the lane type, and compiled once for each lane width.
KERNEL_SOURCES := $(call sources_in,$(wildcard common/*/kernels))
KERNEL_WIDTHS := 1 4 $(if $(IS_X86),8)
KERNEL_OBJECTS := $(foreach width,$(KERNEL_WIDTHS),$(KERNEL_SOURCES:%.c=$(BUILD)/objects/%.lanes$(width).o))
COMMON_OBJECTS := $(call objects_of,$(filter-out $(KERNEL_SOURCES),$(call sources_in,common))) $(KERNEL_OBJECTS)
PROTOCOL_OBJECTS := $(call objects_of,$(call sources_in,protocol))
SERVER_OBJECTS := $(call objects_of,$(filter-out server/cli/main.c server/examples/%,$(call sources_in,server)))
SIM_OBJECTS := $(COMMON_OBJECTS) $(filter $(BUILD)/objects/server/sim/%,$(SERVER_OBJECTS))
SUPPORT_OBJECTS := $(call objects_of,$(call sources_in,tests/support))
TEST_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(call sources_in,tests/unit tests/e2e))

.PHONY: all tests test bench clean lint lint-format lint-includes lint-shell lint-python lint-objects lint-client lint-tidy
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/farfield $(BUILD)/libfarfield-client.a $(BUILD)/libfarfield-client.so

.PHONY: games install uninstall dist
all: games

# BINDIR, LIBDIR, INCLUDEDIR, DATADIR and DESTDIR may be set too. See docs/install.md.
install: all
install uninstall:
	@BUILD='$(BUILD)' RELEASE=$(RELEASE) GAMES='$(GAMES)' CLIENT_PACKAGES='$(CLIENT_PACKAGES)' scripts/install $@
export PREFIX

dist:
	@scripts/make-archive $(BUILD)/farfield-$(RELEASE).tar.gz

tests: $(TEST_PROGRAMS)

# The modules that tests run must not join the developer's own list of trusted ones.
export XDG_STATE_HOME := $(abspath $(BUILD))/state

# TESTS picks programs by part of their path: make test TESTS='window e2e/'
TESTS ?= _test
CHOSEN_TESTS = $(sort $(foreach part,$(TESTS),$(foreach program,$(TEST_PROGRAMS), \
    $(if $(findstring $(part),$(program)),$(program)))))
test: $(BUILD)/farfield games $(CHOSEN_TESTS)
	@FARFIELD=$(abspath $(BUILD)/farfield) scripts/run-test-programs $(CHOSEN_TESTS)

bench: export FARFIELD = $(abspath $(BUILD)/farfield)
bench: $(BUILD)/bench $(BUILD)/farfield
	@$(BUILD)/bench $(BENCH_FLAGS)

clean:
	rm -rf $(BUILD)

$(BUILD)/objects/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

define KERNEL_RULE
$(BUILD)/objects/%.lanes$(1).o: %.c
	@mkdir -p $$(@D)
	$$(COMPILE) -DLANES=$(1) $(if $(filter 8,$(1)),-mavx2) -c $$< -o $$@
endef
$(foreach width,$(KERNEL_WIDTHS),$(eval $(call KERNEL_RULE,$(width))))

# Thin archives keep paths, so that files in two folders may share a name.
$(BUILD)/internal.a: $(COMMON_OBJECTS) $(PROTOCOL_OBJECTS) $(SERVER_OBJECTS)
$(BUILD)/test-support.a: $(SUPPORT_OBJECTS)
$(BUILD)/internal.a $(BUILD)/test-support.a:
	@rm -f $@
	@$(AR) rcsT $@ $^

$(BUILD)/farfield: $(BUILD)/objects/server/cli/main.o $(BUILD)/internal.a
	$(LINK) $^ $(LIBRARIES) -o $@

# The client library is one object that holds only what the client reaches, with every name but the far_
# ones made local, so that even the static library cannot clash with an engine's own.
$(BUILD)/portable.a: $(COMMON_OBJECTS) $(PROTOCOL_OBJECTS)
	@rm -f $@
	@$(AR) rcsT $@ $^

$(BUILD)/farfield-client.o: $(call objects_of,$(call sources_in,protocol/client)) $(BUILD)/portable.a
	$(CC) -r -nostdlib $^ -o $@
	$(OBJCOPY) --localize-hidden $@

$(BUILD)/libfarfield-client.a: $(BUILD)/farfield-client.o
	@rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/libfarfield-client.so.1: $(BUILD)/farfield-client.o
	$(LINK) -shared -Wl,-soname,$(@F) -Wl,--as-needed $(if $(SANITIZE),,-Wl,--no-undefined) $^ \
	    $(shell $(PKG_CONFIG) --libs $(CLIENT_PACKAGES)) -lm -o $@

$(BUILD)/libfarfield-client.so: $(BUILD)/libfarfield-client.so.1
	ln -sf $(<F) $@

# An example game is a module, and a program of bots that has only the client library. Both get its rules.c.
# The copy of its world names the module beside it, whatever BUILD is.
GAMES := $(patsubst server/examples/%/bots.c,%,$(wildcard server/examples/*/bots.c))
games: $(foreach game,$(GAMES),$(BUILD)/games/$(game).so $(BUILD)/games/$(game).json $(BUILD)/farfield-$(game)-bots)

define GAME_RULE
$(BUILD)/games/$(1).so: $(call objects_of,$(filter-out %/bots.c,$(call sources_in,server/examples/$(1))))
	@mkdir -p $$(@D)
	$$(LINK) -shared $(if $(SANITIZE),,-z defs) $$^ -o $$@
$(BUILD)/farfield-$(1)-bots: $(call objects_of,server/examples/bot_runner.c server/examples/$(1)/bots.c \
    $(wildcard server/examples/$(1)/rules.c)) $(BUILD)/libfarfield-client.a
	$$(LINK) $$^ $$(shell $(PKG_CONFIG) --libs $(CLIENT_PACKAGES)) -lm -o $$@
endef
$(foreach game,$(GAMES),$(eval $(call GAME_RULE,$(game))))

# One source gives the tests a module, its patched successor, and one for a later interface.
TEST_MODULES := $(addprefix $(BUILD)/tests/modules/,tally.so tally-patched.so tally-newer.so)
$(BUILD)/tests/e2e/module_test $(BUILD)/tests/e2e/events_test: | $(TEST_MODULES)
$(TEST_MODULES): tests/modules/tally.c $(wildcard */include/farfield/*.h)
	@mkdir -p $(@D)
	$(COMPILE) $(if $(findstring patched,$(@F)),-DPATCHED=1) $(if $(findstring newer,$(@F)),-DNEWER=1) -shared $< -o $@

$(BUILD)/games/%.json: configs/%.json
	@mkdir -p $(@D)
	sed 's|[.][.]/build/games/||' $< >$@

$(BUILD)/objects/server/cli/new.o: $(wildcard server/examples/starter/* */include/farfield/*.h)

# The first program in the client's manual, built as a user would build it.
$(BUILD)/example-client: docs/client.md $(BUILD)/libfarfield-client.a
	awk '/^```/ { if (inside) exit; inside = /^```c$$/; next } inside' $< > $@.c
	$(LINK) -std=c17 $(WARNINGS) -Icommon/include -Iprotocol/client/include $@.c $(word 2,$^) \
	    $(shell $(PKG_CONFIG) --libs $(CLIENT_PACKAGES)) -lm -o $@

$(BUILD)/tests/e2e/clients_test: | $(BUILD)/example-client
$(BUILD)/tests/e2e/interface_test: | $(BUILD)/libfarfield-client.so

$(BUILD)/tests/%: $(BUILD)/objects/tests/%.o $(BUILD)/test-support.a $(BUILD)/internal.a
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBRARIES) $(TEST_LIBRARIES) -o $@

# Only the benchmark needs Bullet, and so a C++ compiler.
$(BUILD)/objects/%.o: %.cpp
	@mkdir -p $(@D)
	$(CXX) -std=c++17 $(OPTIMIZE) -Wall -Wextra $(if $(WERROR),-Werror) -I. $(CPPFLAGS) $(CXXFLAGS) \
	    $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags bullet)) -MMD -MP -c $< -o $@

$(BUILD)/bench: $(call objects_of,$(call sources_in,tests/bench)) $(BUILD)/objects/tests/bench/bullet_peer.o \
    $(BUILD)/test-support.a $(BUILD)/internal.a
	$(LINK) $^ $(LIBRARIES) $(TEST_LIBRARIES) $(shell $(PKG_CONFIG) --libs bullet) -lstdc++ -o $@

# A part with tools of its own keeps its rules beside it.
include $(sort $(wildcard server/*/rules.mk tests/*/rules.mk))

C_FILES = $(sort $(shell find $(wildcard common protocol server tests) -name '*.[ch]' -o -name '*.cpp'))

lint: lint-format lint-includes lint-shell lint-python lint-objects lint-client lint-tidy

lint-format:
	clang-format --dry-run --Werror $(C_FILES)

lint-includes:
	awk -f scripts/check-includes.awk $(filter-out tests/%,$(C_FILES))

lint-shell:
	shellcheck $(shell grep -rlE --exclude-dir=node_modules '^.!.*\b(ba)?sh$$' $(wildcard scripts .ci tests))

# Debian's own Python, which is the one that sees its packages.
lint-python: PYTHON_FILES = $(shell find tests -name '*.py' -not -path '*/node_modules/*')
lint-python:
	/usr/bin/python3 -m flake8 --max-line-length 110 $(PYTHON_FILES)
	/usr/bin/python3 -m mypy --strict --no-error-summary --cache-dir $(BUILD)/mypy $(PYTHON_FILES)

# The headers are also C++, the libraries export nothing but far_ names, and no struct that can grow ends in
# padding with either size of pointer.
PUBLIC_HEADERS := -Icommon/include -Iprotocol/client/include -Iserver/include \
    -include farfield/client.h -include farfield/game.h
lint-client: $(BUILD)/libfarfield-client.a $(BUILD)/libfarfield-client.so
	$(CXX) -std=c++11 -Wall -Wextra -Wpedantic -Werror $(PUBLIC_HEADERS) -fsyntax-only -x c++ /dev/null
	for target in x86_64-linux-gnu wasm32; do \
	    said=$$(clang --target=$$target -ffreestanding -Wpadded $(PUBLIC_HEADERS) -fsyntax-only \
	        -Xclang -fdump-record-layouts-complete -x c /dev/null 2>&1) && \
	    ! echo "$$said" | grep 'padding size of' | grep -vE 'far_(position|record_def)\b' || exit; \
	done
	! { nm -gj --defined-only $<; nm -Dj --defined-only $(word 2,$^); } | grep -v '^far_'

lint-objects: $(SIM_OBJECTS)
	CC='$(CC)' scripts/check-objects $^

# One stamp a file, so that make -j shares out the work and a second run checks only what changed.
lint-tidy: $(patsubst %.c,$(BUILD)/tidy/%.passed,$(filter %.c,$(C_FILES)))

$(BUILD)/tidy/%.passed: TIDY_FLAGS = -std=c17 $(INCLUDES) $(CPPFLAGS) \
    $(if $(filter $<,$(KERNEL_SOURCES)),$(if $(IS_X86),-DLANES=8 -mavx2,-DLANES=4))
$(BUILD)/tidy/%.passed: %.c .clang-tidy
	@mkdir -p $(@D)
	@$(CC) $(TIDY_FLAGS) -MM -MP -MT $@ -MF $(@:.passed=.d) $<
	clang-tidy --quiet $< -- $(TIDY_FLAGS) -fno-caret-diagnostics
	@touch $@

-include $(shell find $(BUILD)/objects $(BUILD)/tidy -name '*.d' 2>/dev/null)
