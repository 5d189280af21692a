# The schema of world files is committed, so that an editor finds it before anything is built. A test
# fails when it is out of date.
.PHONY: schema
schema: $(BUILD)/farfield
	$< schema world >$(BUILD)/world.schema.json
	mv $(BUILD)/world.schema.json configs/

$(BUILD)/objects/server/cli/new.o: configs/world.schema.json
games: $(BUILD)/games/world.schema.json
