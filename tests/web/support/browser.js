// Opens the inspector in Chromium, and holds every page to the rules that always apply.

import assert from 'node:assert/strict';
import {existsSync} from 'node:fs';
import {delimiter, join} from 'node:path';
import {chromium} from 'playwright-core';
import {PATIENCE_MS, eventually} from './server.js';

export const FLAGS = [
    '--disable-background-networking',
    '--disable-component-update',
    '--disable-sync',
    '--disable-quic',
    '--no-first-run',
    '--no-proxy-server',
    '--renderer-process-limit=1',
    '--disable-site-isolation-trials',
    '--use-angle=swiftshader',
    '--enable-unsafe-swiftshader',
    '--disable-gpu-compositing',
    '--disable-gpu-rasterization',
    '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
];

let shared = null;

export function findChromium() {
    const candidates = (process.env.PATH ?? '')
        .split(delimiter)
        .flatMap(folder => ['chromium', 'chromium-browser'].map(name => join(folder, name)));
    return (
        process.env.CHROMIUM ??
        candidates.find(existsSync) ??
        assert.fail('install chromium, or set CHROMIUM to its path')
    );
}

export async function closeBrowser() {
    await (await shared)?.browser.close();
}

/** One tab serves every test, since opening another costs more than most tests do. */
async function openTab() {
    const browser = await chromium.launch({executablePath: findChromium(), args: FLAGS});
    const page = await browser.newPage({reducedMotion: 'reduce', viewport: {width: 700, height: 520}});
    page.setDefaultTimeout(PATIENCE_MS);
    // Some errors, such as a loop of resizing, reach the page's handler and not the console.
    await page.addInitScript(() => addEventListener('error', event => console.error(event.message)));
    return {browser, page, session: await page.context().newCDPSession(page)};
}

export class Inspector {
    errors = [];
    requests = [];

    constructor(page) {
        this.page = page;
        page.on('pageerror', error => this.errors.push(String(error.stack)));
        page.on('console', message => {
            if (message.type() === 'error' || /INVALID_|GL ERROR/.test(message.text())) {
                this.errors.push(message.text());
            }
        });
        page.on('request', request => this.requests.push(request.url()));
    }

    /** Leaves the tab as it was found. */
    async leave() {
        await this.page.unrouteAll({behavior: 'ignoreErrors'});
        await this.page.evaluate(() => location.protocol === 'http:' && sessionStorage.clear());
        await this.page.goto('about:blank');
        ['pageerror', 'console', 'request'].forEach(event => this.page.removeAllListeners(event));
    }

    /** Chromium logs every failed request, so a test that causes some says which. */
    checkConduct(url, token, expected) {
        assert.deepEqual(
            this.errors.filter(error => !expected?.test(error)),
            [],
        );
        assert.deepEqual(
            this.requests.filter(each => !each.startsWith(url)),
            [],
        );
        assert.deepEqual(
            this.requests.filter(each => each.includes(token) || each.includes('token=')),
            [],
        );
    }

    /** Waits until its controls work. */
    started() {
        return this.shows('#state', /^(?!Connecting)/);
    }

    /** Waits until all that the camera needs has been fetched and drawn. */
    settled() {
        return this.page.waitForFunction(() => document.getElementById('view').ariaBusy === 'false', null, {
            polling: 25,
        });
    }

    /** Waits until what an element shows matches. */
    shows(selector, expected) {
        return eventually(async () => {
            const text = await this.page.evaluate(query => {
                const found = document.querySelector(query);
                return found?.checkVisibility() ? found.innerText : '(hidden)';
            }, selector);
            (expected instanceof RegExp ? assert.match : assert.equal)(text, expected);
            return text;
        });
    }

    /** A press of the mouse where the element is, without Playwright's wait for frames, which are slow in software. */
    async click(selector) {
        await this.shows(selector, /^(?!\(hidden\))/);
        await this.page.locator(selector).first().click({force: true});
    }

    /** Clicks the timeline that far along. */
    async scrubTo(share) {
        await this.page.mouse.click(...(await this.pointOf('#rail', share, 0.5)));
    }

    /**
     * Holds back the requests for a path, before the server has them or after it has answered, until `release`.
     * `held` waits for the first.
     */
    async hold(path, {answered = false, method = 'GET'} = {}) {
        let [count, release] = [0, null];
        const released = new Promise(resolve => (release = resolve));
        await this.page.route(
            url => url.pathname.endsWith(path),
            async route => {
                if (route.request().method() !== method || !release) {
                    return route.fallback();
                }
                const response = answered && (await route.fetch());
                count++;
                await released;
                return response ? route.fulfill({response}) : route.fallback();
            },
        );
        return {
            held: () => eventually(() => assert.ok(count > 0)),
            release: () => {
                release();
                release = null;
            },
        };
    }

    /** Waits until the page has asked for that many more views, so that whatever it had to do first is done. */
    async polled(count = 2) {
        const views = () => this.requests.filter(url => url.includes('v1/view')).length;
        const seen = views();
        await eventually(() => assert.ok(views() >= seen + count));
    }

    /** Keys as the view receives them. */
    async press(...keys) {
        await this.started();
        await this.page.focus('#view');
        for (const key of keys) {
            await this.page.keyboard.press(key);
        }
    }

    async goTo(text) {
        await this.started();
        await this.page.focus('#go-to');
        await this.page.keyboard.press('Control+A');
        await this.page.keyboard.insertText(text);
        await this.page.keyboard.press('Enter');
    }

    /** The camera's target, as shown. */
    whereabouts() {
        return this.page.evaluate(() =>
            [...'xyz'].map(axis => document.getElementById(`at-${axis}`).textContent),
        );
    }

    looksAt(expected) {
        return eventually(async () => assert.deepEqual(await this.whereabouts(), expected));
    }

    /** Page coordinates of a point of an element, from 0 to 1 across and down. */
    async pointOf(selector, across, down) {
        const box = await this.page.locator(selector).boundingBox();
        return [box.x + box.width * across, box.y + box.height * down];
    }

    async drag(from, to, button = 'left', selector = '#view') {
        await this.page.mouse.move(...(await this.pointOf(selector, ...from)));
        await this.page.mouse.down({button});
        await this.page.mouse.move(...(await this.pointOf(selector, ...to)), {steps: 3});
        await this.page.mouse.up({button});
    }

    async picture(selector = '#view') {
        await this.settled();
        const {width, height, base64} = await this.page.evaluate(query => {
            const source = document.querySelector(query);
            const context = new OffscreenCanvas(source.width, source.height).getContext('2d', {
                willReadFrequently: true,
            });
            context.drawImage(source, 0, 0);
            const {data} = context.getImageData(0, 0, source.width, source.height);
            const rows = Array.from({length: source.height}, (_, y) =>
                String.fromCharCode.apply(
                    null,
                    data.subarray(y * source.width * 4, (y + 1) * source.width * 4),
                ),
            );
            return {width: source.width, height: source.height, base64: btoa(rows.join(''))};
        }, selector);
        return new Picture(width, height, Buffer.from(base64, 'base64'));
    }
}

class Picture {
    constructor(width, height, bytes) {
        Object.assign(this, {width, height});
        this.pixels = Array.from({length: width * height}, (_, i) => [
            bytes[i * 4],
            bytes[i * 4 + 1],
            bytes[i * 4 + 2],
        ]);
    }

    /** From 0 to 1 across and down. */
    at(across, down) {
        return this.pixels[Math.floor(down * this.height) * this.width + Math.floor(across * this.width)];
    }

    /** The share of the pixels that pass. */
    share(passes) {
        return this.pixels.filter(passes).length / this.pixels.length;
    }

    /** The share of the pixels that differ at all. */
    difference(other) {
        assert.deepEqual([this.width, this.height], [other.width, other.height]);
        return this.share((pixel, i) => pixel.some((value, part) => value !== other.pixels[i][part]));
    }
}

function refuseWebGl() {
    const {getContext} = HTMLCanvasElement.prototype;
    HTMLCanvasElement.prototype.getContext = function (type, options) {
        return type === 'webgl2' ? null : getContext.call(this, type, options);
    };
}

/**
 * A `token` of null leaves it out of the link, `expected` matches the console errors that the test causes,
 * and `prepare` runs in the page before its own scripts. With `drawn` false the page gets no WebGL2, which
 * saves most of a test's time.
 */
export async function open(scope, server, options = {}) {
    const {token = server.token, url = server.url, expected, drawn = true} = options;
    const prepare = drawn ? options.prepare : refuseWebGl;
    const {page, session} = await (shared ??= openTab());
    const inspector = new Inspector(page);
    scope.defer(() => inspector.leave());
    scope.checks.push(() => inspector.checkConduct(url, token ?? server.token, expected));
    if (prepare) {
        await session.send('Page.enable');
        const script = await session.send('Page.addScriptToEvaluateOnNewDocument', {
            source: `(${prepare})()`,
        });
        scope.defer(() => session.send('Page.removeScriptToEvaluateOnNewDocument', script));
    }
    await page.goto(token === null ? url : `${url}#token=${encodeURIComponent(token)}`);
    return inspector;
}
