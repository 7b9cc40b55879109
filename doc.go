// Package mcpprep prepares MCP servers ahead of time, so that they start at
// once, offline, and a bad update never reaches them.
//
// A [Manager] offers every operation of the mcpprep command. Work that takes
// time is a keyed job, which a detached worker carries out. A program that
// submits jobs either calls [WorkerMain] first in its main function, or names
// an mcpprep binary in [Config].
//
// Every error can be read as an [Error] with [AsError].
package mcpprep
