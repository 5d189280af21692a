// Runs the real program on loopback for a test, and cleans up after it.

import assert from 'node:assert/strict';
import {execFile, spawn} from 'node:child_process';
import {once} from 'node:events';
import {mkdtempSync, readFileSync, rmSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {dirname, join, resolve} from 'node:path';
import {promisify} from 'node:util';

export const FARFIELD = resolve(process.env.FARFIELD ?? 'build/farfield');
export const GAMES = join(dirname(FARFIELD), 'games');
export const PATIENCE_MS = Number(process.env.TEST_TIMEOUT_S ?? 120) * 1000;

/** Repeats a check until it passes, and gives its result. */
export async function eventually(check) {
    const deadline = Date.now() + PATIENCE_MS;
    for (let pauseMs = 10; ; pauseMs = Math.min(pauseMs * 1.5, 200)) {
        try {
            return await check();
        } catch (error) {
            if (Date.now() > deadline) {
                throw error;
            }
        }
        await new Promise(done => setTimeout(done, pauseMs));
    }
}

export const farfield = (...words) => promisify(execFile)(FARFIELD, words.map(String));

/** What one test has started. It is undone last first. */
export class Scope {
    /** Run when the body of the test has passed. */
    checks = [];
    #undo = [];

    constructor() {
        this.folder = mkdtempSync(join(tmpdir(), 'farfield-web-'));
        this.defer(() => rmSync(this.folder, {recursive: true, force: true}));
    }

    defer(undo) {
        this.#undo.push(undo);
    }

    /** One step that fails must not leave servers running. */
    async close() {
        const undo = this.#undo.pop();
        try {
            await undo?.();
        } finally {
            await (undo && this.close());
        }
    }

    /** Returns the new file's path. */
    write(name, content) {
        const path = join(mkdtempSync(join(this.folder, 'file-')), name);
        writeFileSync(path, content);
        return path;
    }

    start(program, words, variables = {}) {
        const child = spawn(program, words.map(String), {
            env: {...process.env, ...variables},
            stdio: ['ignore', 'pipe', 'pipe'],
        });
        const exited = once(child, 'exit');
        const running = {
            output: '',
            signal: name => child.kill(name),
            stop: () => (child.kill('SIGKILL'), exited),
        };
        [child.stdout, child.stderr].forEach(stream => stream.on('data', text => (running.output += text)));
        this.defer(running.stop);
        return running;
    }
}

class Server {
    constructor(scope, running, url, token, data) {
        Object.assign(this, {scope, url, token, data, stop: running.stop, signal: running.signal});
    }

    get address() {
        return new URL(this.url).host;
    }

    async entityCount() {
        return (await this.get('v1/status')).entities;
    }

    async call(method, path, body) {
        const response = await fetch(this.url + path, {
            method,
            body: JSON.stringify(body),
            headers: {Authorization: `Bearer ${this.token}`},
        });
        const answer = await response.json();
        assert.ok(response.ok, JSON.stringify(answer));
        return answer;
    }

    get(path) {
        return this.call('GET', path);
    }

    post(path, body = {}) {
        return this.call('POST', path, body);
    }

    secret(name) {
        return readFileSync(join(this.data, name), 'utf8').trim();
    }

    startBots(count, ...flags) {
        return this.scope.start(FARFIELD, [
            'bots',
            '--data',
            this.data,
            '--count',
            count,
            '--seconds',
            600,
            ...flags,
        ]);
    }
}

/** Serves a world, given as an object or a path. It is paused unless `running` is set. */
export async function serve(scope, world, {running = false, data, admin = '127.0.0.1:0', token} = {}) {
    const file = typeof world === 'string' ? world : scope.write('world.json', JSON.stringify(world));
    data ??= join(mkdtempSync(join(scope.folder, 'server-')), 'data');
    rmSync(join(data, 'server.json'), {force: true});
    const child = scope.start(
        FARFIELD,
        [
            'serve',
            file,
            '--data',
            data,
            '--bind',
            '127.0.0.1:0',
            '--admin',
            admin,
            ...(running ? [] : ['--paused']),
        ],
        {FARFIELD_ADMIN_TOKEN: token},
    );
    const read = name => readFileSync(join(data, name), 'utf8').trim();
    const address = await eventually(() => JSON.parse(read('server.json')).admin).catch(() =>
        assert.fail(child.output),
    );
    return new Server(scope, child, `http://${address}/`, token ?? read('admin.token'), data);
}

/** Opens a recording, by the link that the program prints. */
export async function inspect(scope, trace, ...flags) {
    const child = scope.start(FARFIELD, ['replay', trace, '--inspect', ...flags]);
    const [, url, token] = await eventually(
        () => /(http:\S+)#token=(\S+)/.exec(child.output) ?? assert.fail(child.output),
    );
    return new Server(scope, child, url, decodeURIComponent(token), null);
}
