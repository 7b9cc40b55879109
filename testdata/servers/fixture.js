#!/usr/bin/env node
// A stdio MCP server for tests. With no options it is well behaved and offers
// the tools echo {text}, env {name} and version.
//
// Options are --name or --name=value. They are read, later ones winning, from a
// fixture.json beside this file (an array of options, so that two releases of a
// package can differ), from $FIXTURE_OPTIONS (split at spaces) and from the
// arguments. Other arguments are ignored; the args tool shows them all.
//
// What it offers
//   --version=V          serverInfo.version and the version tool's answer (default:
//                        the version in a package.json beside this file, or 1.0.0)
//   --tools=A,B          the tools to list: any of TOOLS below, or a new name, which
//                        answers with that name; --tools=all lists all of TOOLS
//   --description=TEXT   the first tool's description
//   --description-file=F the same, read from a file at each listing
//   --property=NAME      one more property in the first tool's input schema
//   --instructions=TEXT  the server's instructions
//   --count=N            N more tools, tool_1 to tool_N
//   --pad=BYTES          that much more description in each tool
//   --page=N             N tools to a page
//   --no-tools           no tools capability
//   --protocol=REVISION  the only revision it speaks; 2026-07-28 refuses initialize
//
// How it starts
//   --exit[=STATUS]      exits at once (status 1), after --stderr or a default message
//   --needs=VAR          exits unless VAR is set
//   --leak=VAR           prints VAR's value on stderr
//   --stderr=TEXT        prints a line on stderr
//   --banner[=TEXT]      prints a line on stdout
//   --stderr-flood=BYTES prints that much on stderr before its first reply
//   --stdout-flood[=line|json|log]  prints for ever: lines of text, one line that never
//                        ends (line, or json to open it with a brace) or notifications
//   --delay=MS           reads nothing for so long
//   --wait-for=FILE      reads nothing until FILE exists
//   --hang               never answers
//   --not-mcp            answers each request with "method not found"
//   --touch=FILE         appends a line with its pid to FILE
//   --fork[=FILE]        starts a child that ignores SIGTERM, and writes its pid to FILE
//   --stubborn           ignores SIGTERM and the end of its input
//
// How it misbehaves later
//   --discover=exit|hang|null   on server/discover: exits, ignores it, answers with a null id
//   --list=exit|hang|error      on tools/list
//   --paging=endless|repeat     always a new cursor; always the same one
//   --bad=schema|name|duplicate|odd-name   a fault in the tool list
'use strict';

const fs = require('node:fs');
const path = require('node:path');
const readline = require('node:readline');

/** @param {string} name @param {any} fallback */
function readBeside(name, fallback) {
  const file = path.join(__dirname, name);
  return fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, 'utf8')) : fallback;
}

/** @type {Record<string, string>} */
const options = {};
for (const word of [...readBeside('fixture.json', []), ...(process.env.FIXTURE_OPTIONS ?? '').split(' '), ...process.argv.slice(2)]) {
  const match = /^--([^=]+)(?:=(.*))?$/s.exec(word);
  if (match) options[match[1]] = match[2] ?? '';
}
const version = options.version ?? readBeside('package.json', {}).version ?? '1.0.0';
const modern = options.protocol >= '2026-07-28';
const never = new Promise(() => {});
const sleep = (/** @type {number} */ ms) => new Promise((resolve) => setTimeout(resolve, ms));
const stayAlive = () => setInterval(() => {}, 1 << 30);
const send = (/** @type {object} */ message) => process.stdout.write(JSON.stringify({ jsonrpc: '2.0', ...message }) + '\n');
const text = (/** @type {string} */ value) => ({ content: [{ type: 'text', text: value }] });

/** @param {string} file */
async function appears(file) {
  while (!fs.existsSync(file)) await sleep(10);
}

/** @param {string} message @param {number} status */
function die(message, status = 1) {
  fs.writeSync(2, message + '\n');
  process.exit(status);
}

/** Requests to the client that await their answer. @type {Map<string, (message: any) => void>} */
const asked = new Map();
/** The ids of requests that the client cancelled. @type {unknown[]} */
const cancelled = [];

/** @type {Record<string, (args: any, params: any) => any>} */
const TOOLS = {
  echo: (args) => text(args.text ?? ''),
  env: (args) => text(process.env[args.name] ?? '(unset)'),
  version: () => text(version),
  args: () => text(JSON.stringify(process.argv.slice(2))),
  cwd: () => text(process.cwd()),
  pid: () => text(String(process.pid)),
  read: (args) => text(fs.readFileSync(args.path, 'utf8')),
  write: (args) => (fs.writeFileSync(args.path, args.text ?? ''), text('written')),
  structured: (args) => ({ ...text('see structuredContent'), structuredContent: args }),
  big: (args) => text('x'.repeat(args.bytes)),
  fail: (args) => ({ ...text(args.text ?? 'the tool failed'), isError: true }),
  crash: () => die('Error: crashed in a call'),
  cancelled: () => text(String(cancelled.length)),
  // slow touches the file {started}, then waits {ms} or for the file {until}, or for ever.
  slow: async (args) => {
    if (args.started) fs.writeFileSync(args.started, '');
    await (args.until ? appears(args.until) : args.ms ? sleep(args.ms) : never);
    return text(version);
  },
  progress: (args, params) => {
    const total = args.steps ?? 3;
    for (let progress = 1; progress <= total; progress++) {
      send({ method: 'notifications/progress', params: { progressToken: params._meta?.progressToken, progress, total } });
    }
    return text('done');
  },
  notify: (args) => (send({ method: args.method, params: args.params }), text('sent')),
  // ask sends the client the request {method, params} and answers with its reply.
  ask: async (args, params) => {
    if (modern) {
      if (params.inputResponses) return text(JSON.stringify(params.inputResponses.question));
      return { resultType: 'input_required', inputRequests: { question: args }, requestState: 'asked' };
    }
    const id = `ask-${asked.size}`;
    const reply = await new Promise((resolve) => (asked.set(id, resolve), send({ id, ...args })));
    return text(JSON.stringify(reply.result ?? reply.error));
  },
};

/** @param {string} name */
function describe(name) {
  const properties = { echo: { text: { type: 'string' } }, env: { name: { type: 'string' } } }[name] ?? {};
  return { name, description: `The ${name} tool.` + 'x'.repeat(Number(options.pad ?? 0)), inputSchema: { type: 'object', properties } };
}

function allTools() {
  const names = options.tools === 'all' ? Object.keys(TOOLS) : (options.tools ?? 'echo,env,version').split(',').filter(Boolean);
  for (let n = 1; n <= Number(options.count ?? 0); n++) names.push(`tool_${n}`);
  /** @type {any[]} */
  const tools = names.map(describe);
  if ('description' in options) tools[0].description = options.description;
  if ('description-file' in options) tools[0].description = fs.readFileSync(options['description-file'], 'utf8').trim();
  if ('property' in options) tools[0].inputSchema.properties[options.property] = { type: 'string' };
  if (options.bad === 'schema') tools.forEach((tool) => delete tool.inputSchema.type);
  if (options.bad === 'name') delete tools[0].name;
  if (options.bad === 'duplicate') tools.push(tools[0]);
  if (options.bad === 'odd-name') tools.push(describe('has spaces'), describe('long'.repeat(40)));
  return tools;
}

/** @param {{cursor?: string}} params */
function listTools({ cursor }) {
  if ('no-tools' in options) throw { code: -32601, message: 'Method not found' };
  if (options.list === 'exit') die('Error: crashed while listing tools');
  if (options.list === 'hang') return never;
  if (options.list === 'error') throw { code: -32603, message: 'the tools are not ready' };
  const start = Number(cursor ?? 0);
  if (options.paging === 'endless') return { tools: [describe(`tool_${start}`)], nextCursor: String(start + 1) };
  if (options.paging === 'repeat') return { tools: [], nextCursor: '1' };
  const tools = allTools();
  const end = start + Number(options.page ?? tools.length);
  return { tools: tools.slice(start, end), nextCursor: end < tools.length ? String(end) : undefined };
}

/** @param {{name: string, arguments?: object}} params */
function callTool(params) {
  if (Object.hasOwn(TOOLS, params.name)) return TOOLS[params.name](params.arguments ?? {}, params);
  if (allTools().some((tool) => tool.name === params.name)) return text(params.name);
  throw { code: -32602, message: `Unknown tool: ${params.name}` };
}

/** @param {string} method @param {any} params */
function answer(method, params) {
  const serverInfo = { name: 'fixture', version };
  const about = { capabilities: 'no-tools' in options ? {} : { tools: {} }, instructions: options.instructions };
  if (modern && !params._meta?.['io.modelcontextprotocol/protocolVersion']) {
    throw { code: -32022, message: 'Unsupported protocol version', data: { supported: [options.protocol] } };
  }
  switch ('not-mcp' in options ? '' : method) {
    case 'initialize':
      return { protocolVersion: options.protocol ?? params.protocolVersion, serverInfo, ...about };
    case 'server/discover':
      if (modern) return { supportedVersions: [options.protocol], _meta: { 'io.modelcontextprotocol/serverInfo': serverInfo }, ...about };
      if (options.discover === 'exit') die('Error: unexpected request before initialize');
      if (options.discover === 'null') send({ id: null, error: { code: -32600, message: 'Invalid request' } });
      if (options.discover) return never;
      break;
    case 'ping':
      return {};
    case 'tools/list':
      return listTools(params);
    case 'tools/call':
      return callTool(params);
  }
  throw { code: -32601, message: 'Method not found' };
}

/** @param {string} line */
async function receive(line) {
  if (!line.trim()) return;
  const message = JSON.parse(line);
  const { id, method, params } = message;
  if (!method) return asked.get(id)?.(message);
  if (method === 'notifications/cancelled') cancelled.push(params.requestId);
  if (id === undefined) return;
  try {
    const result = await answer(method, params ?? {});
    send({ id, result: modern ? { resultType: 'complete', ...result } : result });
  } catch (error) {
    send({ id, error: { code: Number.isInteger(error.code) ? error.code : -32603, message: error.message, data: error.data } });
  }
}

/** @param {NodeJS.WriteStream} stream @param {string} chunk @param {number} bytes */
async function flood(stream, chunk, bytes) {
  for (let sent = 0; sent < bytes; sent += chunk.length) await new Promise((resolve) => stream.write(chunk, resolve));
}

/** @param {string} kind */
function floodStdout(kind) {
  const log = JSON.stringify({ jsonrpc: '2.0', method: 'notifications/message', params: { level: 'info', data: 'x'.repeat(4000) } });
  if (kind === 'json') process.stdout.write('{"jsonrpc":"');
  const unit = { line: 'x', json: 'x', log: log + '\n' }[kind] ?? 'chatter '.repeat(12) + '\n';
  return flood(process.stdout, unit.repeat(Math.ceil(65536 / unit.length)), Infinity);
}

function fork() {
  const child = require('node:child_process').spawn('/bin/sh', ['-c', 'trap "" TERM; exec /bin/sleep 600'], { stdio: ['ignore', 'inherit', 'inherit'] });
  if (options.fork) fs.writeFileSync(options.fork, `${child.pid}\n`);
  child.unref();
}

async function main() {
  if ('touch' in options) fs.appendFileSync(options.touch, `${process.pid}\n`);
  if ('stubborn' in options) process.on('SIGTERM', () => {}), stayAlive();
  if ('fork' in options) fork();
  if ('leak' in options) fs.writeSync(2, `using ${options.leak}=${process.env[options.leak]}\n`);
  if ('stderr-flood' in options) await flood(process.stderr, ('noise '.repeat(16) + '\n').repeat(512), Number(options['stderr-flood'] || 5e6));
  if ('exit' in options) die(options.stderr ?? 'Error: the fixture is broken', Number(options.exit || 1));
  if ('needs' in options && !process.env[options.needs]) die(`Error: ${options.needs} is not set`);
  if ('stderr' in options) process.stderr.write(options.stderr + '\n');
  if ('banner' in options) process.stdout.write((options.banner || 'Fixture server is running') + '\n');
  if ('stdout-flood' in options) await floodStdout(options['stdout-flood']);
  if ('hang' in options) return stayAlive();
  if ('delay' in options) await sleep(Number(options.delay));
  if ('wait-for' in options) await appears(options['wait-for']);
  readline.createInterface({ input: process.stdin }).on('line', receive);
}

main();
