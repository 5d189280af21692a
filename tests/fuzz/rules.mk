# The fuzz targets: one program, built by clang in a folder of its own. See docs/fuzzing.md.
FUZZ_BUILD ?= $(BUILD)/fuzz
FUZZ_SECONDS ?= 5
FUZZ_SANITIZE := address,undefined,float-cast-overflow,fuzzer-no-link

.PHONY: fuzz
fuzz:
	@$(MAKE) --no-print-directory CC=clang OPTIMIZE=-O1 SANITIZE=$(FUZZ_SANITIZE) BUILD=$(FUZZ_BUILD) $(FUZZ_BUILD)/fuzzer
	@tests/fuzz/run $(FUZZ_BUILD)/fuzzer $(if $(FUZZ_INPUT),--input '$(FUZZ_INPUT)',$(FUZZ_SECONDS)) $(FUZZ_TARGETS)

$(BUILD)/fuzzer: $(call objects_of,$(call sources_in,tests/fuzz)) $(BUILD)/test-support.a $(BUILD)/internal.a
	$(LINK) -fsanitize=fuzzer $^ $(LIBRARIES) $(TEST_LIBRARIES) -o $@
