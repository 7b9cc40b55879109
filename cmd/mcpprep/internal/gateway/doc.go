// Package gateway is the MCP front end: one endpoint that lists every prepared
// server's tools from its manifest, starts a server when it is first used, and
// passes messages between it and the clients. What is prepared, and how it is
// started, is the Manager's business.
package gateway
