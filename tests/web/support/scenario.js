// Declares a test that gets a scope for its servers and pages.

import {it} from 'node:test';
import {Scope} from './server.js';

const scenarios = [];

export function scenario(name, body) {
    scenarios.push({name, body});
}

export function registerScenarios() {
    for (const {name, body} of scenarios) {
        it(name, async () => {
            const scope = new Scope();
            try {
                await body(scope);
                scope.checks.forEach(check => check());
            } finally {
                await scope.close();
            }
        });
    }
}
