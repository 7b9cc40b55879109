// Package session is mcpprep's side of one connection to an MCP server, local
// or remote. It shakes hands, matches answers to calls and passes JSON through
// untouched, which the SDK's typed client can't do. It judges nothing that a
// server says, and doesn't know where a server's command comes from.
package session
