// Package sources turns what a user types into definitions. It parses specs,
// captures repositories, directories, bundles and registry entries, and finds
// the servers in them. It runs no code from a source and installs nothing.
package sources
