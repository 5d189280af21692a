# The inspector's files are built into the program. The folders are named so that a removal counts too.
WEB_FILES := $(sort $(shell find server/inspector -type f -regex '[-a-zA-Z0-9_/]*[.]\(html\|js\|css\|svg\|png\)'))
$(BUILD)/objects/server/inspector/page.o: $(WEB_FILES) $(shell find server/inspector -type d)
$(BUILD)/objects/server/inspector/page.o: private INCLUDES += \
    '-DWEB_FILES=$(foreach file,$(WEB_FILES:server/inspector/%=%),WEB_FILE("$(file)"))'

$(BUILD)/tests/e2e/inspector_test: | $(TEST_MODULES)
