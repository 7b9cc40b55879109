// Package tree lists the files of a source, holds them to the limits, and packs
// them so that the same files always give the same bytes. It unpacks nothing.
package tree
