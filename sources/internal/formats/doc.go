// Package formats reads the files in which a source describes its servers, one
// reader a file, and maps them to definitions. It fetches and runs nothing.
package formats
