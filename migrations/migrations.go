// Package migrations holds the database schema as numbered SQL files. A file
// that has been released is never changed: add the next number instead.
package migrations

import "embed"

// Files holds the migrations, in goose's format.
//
//go:embed *.sql
var Files embed.FS
