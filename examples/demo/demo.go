// Package demo holds the graph that `graphd --demo` serves: bodies of the solar
// system and some of the missions that visited them.
package demo

import "embed"

// Files holds a configuration, the files that it names, and the graph's data.
//
//go:embed graphd.yaml groups.yaml *.cedar *.pg *.gq *.ndjson
var Files embed.FS
