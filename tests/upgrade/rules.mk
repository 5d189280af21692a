# Files that a release made and every later one must open. See docs/format.md.
.PHONY: upgrade-files test-upgrade

LEDGER := $(BUILD)/tests/modules/ledger.so
YARD := $(BUILD)/tests/modules/yard.so
$(BUILD)/tests/e2e/upgrade_test: | $(LEDGER)
$(BUILD)/tests/e2e/recovery_test $(BUILD)/tests/e2e/backup_test: | $(YARD)
$(LEDGER) $(YARD): $(BUILD)/tests/modules/%.so: $(BUILD)/objects/tests/upgrade/%.o
	@mkdir -p $(@D)
	$(LINK) -shared $^ -o $@

# The program as a release with other physics would be. Its own objects come first, so the archive's are left out.
NEXT_RELEASE_SOURCES = server/sim/world.c \
    $(filter-out %/self_test.c,$(shell grep -rl --include='*.c' SIMULATION_REVISION server))
$(patsubst %,$(BUILD)/tests/e2e/%_test,recovery backup upgrade_served): | $(BUILD)/tests/next-release
$(BUILD)/tests/next-release: $(patsubst %.c,$(BUILD)/objects/%.next.o,$(sort $(NEXT_RELEASE_SOURCES))) $(BUILD)/internal.a
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBRARIES) -o $@
$(BUILD)/objects/%.next.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -include tests/upgrade/next_release.h -c $< -o $@

# Release 0.1.0 itself, for the crashed directory that it wrote.
OLDER_COMMIT := 6b3b808
OLDER := $(BUILD)/older/build/farfield
$(OLDER):
	rm -rf $(BUILD)/older && mkdir -p $(BUILD)/older
	git archive $(OLDER_COMMIT) | tar -x -C $(BUILD)/older
	$(MAKE) -C $(BUILD)/older BUILD=build OPTIMIZE=-O0 SANITIZE= WERROR= build/farfield
test-upgrade: $(BUILD)/tests/e2e/upgrade_served_test $(BUILD)/farfield $(OLDER)
	@OLDER_FARFIELD=$(abspath $(OLDER)) FARFIELD=$(abspath $(BUILD)/farfield) scripts/run-test-programs $<

$(BUILD)/make-upgrade-files: $(call objects_of,tests/upgrade/make_files.c tests/upgrade/ledger.c) $(BUILD)/internal.a
	$(LINK) $^ $(LIBRARIES) -o $@

upgrade-files: KEPT = tests/upgrade/$(RELEASE)
upgrade-files: MADE = $(BUILD)/upgrade-files
upgrade-files: $(BUILD)/make-upgrade-files $(BUILD)/farfield $(LEDGER) $(YARD)
	@test ! -e $(KEPT) || { echo "$(KEPT) exists, and a release's files are never made again." \
	    "If $(RELEASE) is not released yet, remove that folder first." >&2; exit 1; }
	rm -rf $(MADE) && mkdir $(MADE)
	cd $(MADE) && $(abspath $<)
	for file in save.trace run.trace crashed; do \
	    name=$(MADE)/$${file%.trace}; \
	    $(BUILD)/farfield replay $(MADE)/$$file --module $(LEDGER) --dump $$name.entities.jsonl \
	        --fields $$name.fields.jsonl && \
	    $(BUILD)/farfield trace export $(MADE)/$$file --out $$name.commands.jsonl || exit; \
	done
	served=$$(mktemp -d) && python3 tests/upgrade/record_served.py $(BUILD)/farfield $(YARD) $$served/yard && \
	    mv $$served/yard $(MADE)/served && rmdir $$served
	mv $(MADE) $(KEPT)
