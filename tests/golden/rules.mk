# The golden scenes, here and on other targets. See docs/determinism.md.
.PHONY: golden-hashes golden-targets golden-wine windows-client FORCE

GOLDEN_OBJECTS := $(call objects_of,$(filter-out %/main.c %/lone_worker.c,$(wildcard tests/golden/*.c)))
GOLDEN_HASHES := tests/golden/hashes.txt

$(BUILD)/tests/unit/golden_test $(BUILD)/tests/unit/world_mixture_test: $(BUILD)/%: $(BUILD)/objects/%.o \
    $(GOLDEN_OBJECTS) $(BUILD)/test-support.a $(BUILD)/internal.a
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBRARIES) $(TEST_LIBRARIES) -o $@

# Windows wants the suffix, and nothing else minds it.
$(BUILD)/golden.exe: $(BUILD)/objects/tests/golden/main.o $(GOLDEN_OBJECTS) $(if $(THREAD_FLAGS),$(SIM_OBJECTS), \
    $(filter-out %/workers.o,$(SIM_OBJECTS)) $(BUILD)/objects/tests/golden/lone_worker.o)
	$(LINK) $^ $(shell $(PKG_CONFIG) --libs libxxhash) -o $@

golden-hashes: $(BUILD)/golden.exe
	$< play scalar $(BUILD)/golden.saves $(GOLDEN_HASHES)
	sed -i "/define EXPECTED_DIGEST/s/0x[0-9a-f]*/0x$$(sed -n 's/^self-test //p' $(GOLDEN_HASHES))/" \
	    server/sim/self_test.c

# ---- Programs that the self-test must refuse: each has one object that was compiled with fast-math ----

MISCOMPILED := $(BUILD)/miscompiled
$(BUILD)/tests/e2e/self_test_test: | $(MISCOMPILED)/vehicle $(MISCOMPILED)/scalar-kernel
$(MISCOMPILED)/vehicle.o: common/move/vehicle.c $(BUILD)/objects/common/move/vehicle.o
$(MISCOMPILED)/scalar-kernel.o: common/dynamics/kernels/advance.c $(BUILD)/objects/common/dynamics/kernels/advance.lanes1.o
$(MISCOMPILED)/vehicle.o $(MISCOMPILED)/scalar-kernel.o:
	@mkdir -p $(@D)
	$(COMPILE) -O2 -ffast-math -DLANES=1 -c $< -o $@
$(MISCOMPILED)/vehicle $(MISCOMPILED)/scalar-kernel: %: %.o $(BUILD)/objects/server/cli/main.o $(BUILD)/internal.a
	$(LINK) $^ $(LIBRARIES) -o $@

# ---- Other targets. Each is this Makefile again, so the flags that are checked are the real ones ----

TARGETS := $(BUILD)/targets
foreign = PKG_CONFIG=true CPPFLAGS='-DXXH_INLINE_ALL -isystem $(TARGETS)/include'
gnu_tools = $(foreign) CC=$(1)-gcc AR=$(1)-ar NM=$(1)-nm OBJDUMP=$(1)-objdump LDFLAGS=-static

build.gcc-O0 = CC=gcc OPTIMIZE=-O0
build.gcc-O3 = CC=gcc OPTIMIZE=-O3 lint-objects
build.clang-O0 = CC=clang OPTIMIZE=-O0
build.clang-O3 = CC=clang OPTIMIZE=-O3 lint-objects
build.aarch64 = $(call gnu_tools,aarch64-linux-gnu) OPTIMIZE=-O2 lint-objects
build.s390x = $(call gnu_tools,s390x-linux-gnu) OPTIMIZE=-O2 lint-objects
build.wasm32 = $(foreign) CC='clang --target=wasm32-wasi' OPTIMIZE=-O1 THREAD_FLAGS= \
    LDFLAGS=-Wl,--stack-first,-z,stack-size=1048576
build.windows = $(call gnu_tools,x86_64-w64-mingw32) OPTIMIZE=-O2

run.aarch64 = qemu-aarch64
run.s390x = qemu-s390x
run.wasm32 = node --no-warnings --experimental-wasi-unstable-preview1 $(CURDIR)/tests/golden/wasi.mjs
run.windows = WINEPREFIX=$(abspath $(TARGETS))/wine WINEDEBUG=-all wine

# A run is a target and its kernels. The slowest come first, so that make -j finishes evenly.
GOLDEN_RUNS := s390x/baseline aarch64/auto wasm32/baseline \
    $(foreach kernels,scalar baseline auto,$(addsuffix /$(kernels),gcc-O3 clang-O3 gcc-O0 clang-O0))
# Each goes on from the saves of the one before it, and the first from those of the last.
GOLDEN_GIVERS := $(lastword $(GOLDEN_RUNS)) $(GOLDEN_RUNS)

golden-targets: $(GOLDEN_RUNS:%=$(TARGETS)/%.passed) windows-client
golden-wine: $(TARGETS)/windows/auto.passed $(TARGETS)/windows/scalar.passed

# The system's other headers are for this machine alone.
$(TARGETS)/include:
	@mkdir -p $@
	ln -s $(shell $(PKG_CONFIG) --variable=includedir libxxhash)/xxhash.h \
	    $(addprefix $(shell $(PKG_CONFIG) --variable=includedir libsodium)/,sodium.h sodium) $@

$(TARGETS)/%/golden.exe: FORCE | $(TARGETS)/include
	$(MAKE) BUILD=$(@D) CFLAGS= $(build.$*) $@

# $(1) is a run, $(2) its target, and $(3) the run whose saves it resumes.
define GOLDEN_RUN
$(TARGETS)/$(1).saves: $(TARGETS)/$(2)/golden.exe
	cd $(TARGETS) && $(run.$(2)) $(2)/golden.exe begin $(notdir $(1)) $(1).saves $(1).first
$(TARGETS)/$(1).passed: $(TARGETS)/$(1).saves $(TARGETS)/$(3).saves $(GOLDEN_HASHES)
	cd $(TARGETS) && $(run.$(2)) $(2)/golden.exe resume $(notdir $(1)) $(3).saves $(1).second
	cat $(TARGETS)/$(1).first $(TARGETS)/$(1).second | diff -u --label $(1) --label $(GOLDEN_HASHES) - $(GOLDEN_HASHES)
	cmp $(TARGETS)/$(1).saves $(TARGETS)/$(3).saves
	@echo "ok    $(1), also from the saves of $(3)" | tee $$@
endef
golden_run = $(eval $(call GOLDEN_RUN,$(1),$(firstword $(subst /, ,$(1))),$(2)))
$(foreach pair,$(filter-out @%,$(join $(GOLDEN_RUNS),$(addprefix @,$(GOLDEN_GIVERS)))), \
    $(call golden_run,$(firstword $(subst @, ,$(pair))),$(lastword $(subst @, ,$(pair)))))
$(call golden_run,windows/auto,gcc-O3/scalar)
$(call golden_run,windows/scalar,windows/auto)

# The client without its libuv driver, as a DLL. Debian has no libsodium for Windows, so it is linked against an
# import library that is made from the names that this machine's exports.
windows-client: | $(TARGETS)/include
	$(MAKE) BUILD=$(TARGETS)/windows-client CFLAGS= $(call gnu_tools,x86_64-w64-mingw32) OPTIMIZE=-O0 \
	    SODIUM=$(shell $(PKG_CONFIG) --variable=libdir libsodium)/libsodium.so \
	    $(TARGETS)/windows-client/farfield-client.dll
	@echo "ok    the client's core links for Windows"

$(BUILD)/farfield-client.dll: $(COMMON_OBJECTS) $(filter-out %/udp_driver.o %/client_socket.o,$(PROTOCOL_OBJECTS))
	{ echo EXPORTS; nm -Dj --defined-only $(SODIUM); } >$(BUILD)/sodium.def
	x86_64-w64-mingw32-dlltool -d $(BUILD)/sodium.def -D libsodium.dll -l $(BUILD)/sodium.a
	$(LINK) -shared $^ $(BUILD)/sodium.a -o $@
