// Package server holds the data that describes a server: its definition, recipe,
// entry, runtime and tools, with the rules that make them valid. It writes nothing.
package server
