// Package repository reads one commit's files from a git repository, near or
// far, without a checkout. It uses go-git's plumbing only: the porcelain has no
// size limits, and its OpenPGP would add to the start of every command.
package repository
