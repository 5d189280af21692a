// Runs every test file in this process, so that they share one browser.

import {readdirSync} from 'node:fs';
import {after, describe} from 'node:test';
import {closeBrowser} from './support/browser.js';
import {registerScenarios} from './support/scenario.js';

const files = readdirSync(new URL('.', import.meta.url))
    .filter(name => name.endsWith('_test.js'))
    .sort();
for (const file of files) {
    await import(`./${file}`);
}

describe('the inspector', () => {
    after(closeBrowser);
    registerScenarios();
});
