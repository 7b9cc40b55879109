#!/usr/bin/env node
// A stdio MCP server with the tools, prompts and resources that the server
// scenarios of @modelcontextprotocol/conformance ask for by name. Its argument,
// if any, labels its answers, so that tests can tell two of them apart.
'use strict';

const label = process.argv[2] ?? 'conformance';
const send = (/** @type {object} */ message) => process.stdout.write(JSON.stringify({ jsonrpc: '2.0', ...message }) + '\n');
const text = (/** @type {string} */ value) => ({ type: 'text', text: value });
const result = (/** @type {object[]} */ ...content) => ({ content });
const said = (/** @type {object[]} */ ...blocks) => ({ messages: blocks.map((content) => ({ role: 'user', content })) });
const embedded = (/** @type {string} */ uri) => ({ type: 'resource', resource: { uri, mimeType: 'text/plain', text: label } });
const image = { type: 'image', mimeType: 'image/png', data: Buffer.from('\x89PNG', 'latin1').toString('base64') };
const audio = { type: 'audio', mimeType: 'audio/wav', data: Buffer.from('RIFF').toString('base64') };

/** @type {Map<string, (message: any) => void>} */
const asked = new Map();
/** @type {Set<string>} */
const subscribed = new Set();

/** @param {string} method @param {object} params */
async function ask(method, params) {
  const id = `ask-${asked.size}`;
  const reply = await new Promise((resolve) => (asked.set(id, resolve), send({ id, method, params })));
  return { ...result(text(JSON.stringify(reply.result ?? reply.error))), isError: 'error' in reply };
}

/** @param {object} properties */
const elicit = (properties, message = 'Fill this in.') => ask('elicitation/create', { message, requestedSchema: { type: 'object', properties } });

/** @param {string} method @param {(step: number) => object} params */
async function thrice(method, params) {
  for (const step of [0, 1, 2]) {
    send({ method, params: params(step) });
    await new Promise((resolve) => setTimeout(resolve, 50));
  }
  return result(text('done'));
}

const letters = ['a', 'b', 'c'];
const titled = letters.map((letter) => ({ const: letter, title: letter.toUpperCase() }));

/** @type {Record<string, (args: any, meta: any) => any>} */
const TOOLS = {
  test_simple_text: () => result(text(label)),
  test_image_content: () => result(image),
  test_audio_content: () => result(audio),
  test_embedded_resource: () => result(embedded('test://embedded-resource')),
  test_multiple_content_types: () => result(text(label), image, embedded('test://mixed-content-resource')),
  test_error_handling: () => ({ ...result(text('it always fails')), isError: true }),
  test_tool_with_logging: () => thrice('notifications/message', (step) => ({ level: 'info', data: `step ${step}` })),
  test_tool_with_progress: (_, meta) => thrice('notifications/progress', (step) => ({ progressToken: meta.progressToken, progress: 50 * step, total: 100 })),
  test_sampling: (args) => ask('sampling/createMessage', { ...said(text(args.prompt)), maxTokens: 100 }),
  test_elicitation: (args) => elicit({ username: { type: 'string' }, email: { type: 'string' } }, args.message),
  test_elicitation_sep1034_defaults: () =>
    elicit({
      name: { type: 'string', default: 'John Doe' },
      age: { type: 'integer', default: 30 },
      score: { type: 'number', default: 95.5 },
      status: { type: 'string', enum: ['active', 'inactive', 'pending'], default: 'active' },
      verified: { type: 'boolean', default: true },
    }),
  test_elicitation_sep1330_enums: () =>
    elicit({
      untitledSingle: { type: 'string', enum: letters },
      titledSingle: { type: 'string', oneOf: titled },
      legacyEnum: { type: 'string', enum: letters, enumNames: titled.map((choice) => choice.title) },
      untitledMulti: { type: 'array', items: { type: 'string', enum: letters } },
      titledMulti: { type: 'array', items: { anyOf: titled } },
    }),
  test_reconnection: () => result(text(label)),
  json_schema_2020_12_tool: () => result(text(label)),
  // No scenario asks for these two.
  touch: () => (subscribed.forEach((uri) => send({ method: 'notifications/resources/updated', params: { uri } })), result(text(String(subscribed.size)))),
  crash: () => process.exit(1),
};

const SCHEMA_2020 = {
  $schema: 'https://json-schema.org/draft/2020-12/schema',
  type: 'object',
  $defs: { address: { type: 'object', properties: { city: { type: 'string' } } } },
  properties: { address: { $ref: '#/$defs/address' } },
  additionalProperties: false,
};

/** @type {Record<string, (args: any) => object>} */
const PROMPTS = {
  test_simple_prompt: () => said(text(label)),
  test_prompt_with_arguments: (args) => said(text(`${args.arg1} ${args.arg2}`)),
  test_prompt_with_embedded_resource: (args) => said(embedded(args.resourceUri), text(label)),
  test_prompt_with_image: () => said(image, text(label)),
};

const RESOURCES = ['test://static-text', 'test://static-binary', 'test://watched-resource'];

/** @param {string} uri */
function read(uri) {
  if (!RESOURCES.includes(uri) && !uri.startsWith('test://template/') && !uri.startsWith(`${label}://`)) {
    throw { code: -32002, message: `${label} has no ${uri}` };
  }
  const body = uri.endsWith('binary') ? { mimeType: image.mimeType, blob: image.data } : { mimeType: 'text/plain', text: `${label} ${uri}` };
  return { contents: [{ uri, ...body }] };
}

/** @type {Record<string, (params: any) => any>} */
const METHODS = {
  initialize: (params) => ({
    protocolVersion: params.protocolVersion,
    serverInfo: { name: label, version: '1.0.0' },
    capabilities: { tools: {}, prompts: {}, resources: { subscribe: true }, completions: {}, logging: {} },
  }),
  ping: () => ({}),
  'logging/setLevel': () => ({}),
  'tools/list': () => ({
    tools: Object.keys(TOOLS).map((name) => ({ name, description: name, inputSchema: name.startsWith('json') ? SCHEMA_2020 : { type: 'object' } })),
  }),
  'tools/call': (params) => TOOLS[params.name](params.arguments ?? {}, params._meta ?? {}),
  'prompts/list': () => ({ prompts: Object.keys(PROMPTS).map((name) => ({ name, description: name })) }),
  'prompts/get': (params) => PROMPTS[params.name](params.arguments ?? {}),
  'completion/complete': (params) => ({ completion: { values: [label, params.ref.name ?? params.ref.uri] } }),
  // One to a page, so that a client must follow the cursor.
  'resources/list': ({ cursor = '0' }) => ({
    resources: [{ uri: RESOURCES[cursor], name: RESOURCES[cursor], description: label }],
    nextCursor: Number(cursor) + 1 < RESOURCES.length ? String(Number(cursor) + 1) : undefined,
  }),
  'resources/templates/list': () => ({ resourceTemplates: ['test://template/{id}/data', `${label}://{id}`].map((uriTemplate) => ({ uriTemplate, name: uriTemplate })) }),
  'resources/read': (params) => read(params.uri),
  'resources/subscribe': (params) => (subscribed.add(params.uri), {}),
  'resources/unsubscribe': (params) => (subscribed.delete(params.uri), {}),
};

require('node:readline').createInterface({ input: process.stdin }).on('line', async (line) => {
  const message = JSON.parse(line);
  const { id, method, params } = message;
  if (!method) return asked.get(id)?.(message);
  if (id === undefined) return;
  try {
    if (!Object.hasOwn(METHODS, method)) throw { code: -32601, message: 'Method not found' };
    send({ id, result: await METHODS[method](params ?? {}) });
  } catch (error) {
    send({ id, error: { code: error.code ?? -32603, message: error.message } });
  }
});
