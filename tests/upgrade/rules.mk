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

# Release 0.1.0 itself: its program, its client library and its example games.
OLDER_COMMIT := 6b3b808
OLDER_TREE := $(BUILD)/older
OLDER := $(OLDER_TREE)/build/farfield
$(OLDER):
	rm -rf $(OLDER_TREE) && mkdir -p $(OLDER_TREE)
	git archive $(OLDER_COMMIT) | tar -x -C $(OLDER_TREE)
	awk '/^```/ { if (inside) exit; inside = /^```c$$/; next } inside' \
	    $(OLDER_TREE)/docs/client.md >$(OLDER_TREE)/walk.c
	$(MAKE) -C $(OLDER_TREE) BUILD=build OPTIMIZE=-O0 SANITIZE= WERROR= all

# That release's clients, unchanged: the one in its manual, and its examples' bots. An original has that release's
# headers and is linked with its library; a recompiled one has today's. The bots need to lie beside the program.
OLDER_SOURCES_walk := walk.c
OLDER_SOURCES_race-bots := server/games/bot_runner.c server/games/race/bots.c
OLDER_SOURCES_sandbox-bots := server/games/bot_runner.c server/games/sandbox/bots.c server/games/sandbox/rules.c
OLDER_CLIENTS := $(foreach name,walk race-bots sandbox-bots,$(BUILD)/original-$(name) $(BUILD)/recompiled-$(name))
# The arguments are the root of the headers and the library's folder.
link_older_client = $(LINK) -std=c17 -D_GNU_SOURCE $(WARNINGS) $(FLOAT_FLAGS) -I$(1)/common/include \
    -I$(1)/protocol/client/include $(addprefix $(OLDER_TREE)/,$(OLDER_SOURCES_$*)) -L$(2) -lfarfield-client -lm -o $@
$(BUILD)/original-%: $(OLDER)
	$(call link_older_client,$(OLDER_TREE),$(OLDER_TREE)/build)
$(BUILD)/recompiled-%: $(OLDER) $(BUILD)/libfarfield-client.so
	$(call link_older_client,.,$(BUILD))
$(BUILD)/original-ledger.so: $(OLDER)
	$(LINK) -std=c17 $(FLOAT_FLAGS) -fPIC -shared $(addprefix -I$(OLDER_TREE)/,. common/include server/include) \
	    $(OLDER_TREE)/tests/upgrade/ledger.c -o $@

UPGRADE_TESTS := $(BUILD)/tests/e2e/upgrade_test $(BUILD)/tests/e2e/upgrade_served_test $(BUILD)/tests/upgrade/programs_test
test-upgrade: $(UPGRADE_TESTS) $(BUILD)/farfield $(OLDER) $(OLDER_CLIENTS) $(BUILD)/original-ledger.so
	@OLDER_FARFIELD=$(abspath $(OLDER)) FARFIELD=$(abspath $(BUILD)/farfield) scripts/run-test-programs $(UPGRADE_TESTS)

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
