package gq

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A File is the text of a stored .gq file, with a name for messages.
type File struct{ Name, Text string }

// A Catalog holds a graph's stored queries, sorted by name.
type Catalog []*Query

// Catalog checks every declaration of the files. The error joins one for each
// problem, which starts with the file's name.
func (c *Compiler) Catalog(files []File) (Catalog, error) {
	var catalog Catalog
	var problems []error
	homes := map[string]string{}
	for _, f := range files {
		source, err := c.Parse(f.Text)
		if err == nil && source.Statement != nil {
			err = errors.New("a stored file holds query declarations, not a statement")
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", f.Name, err))
			continue
		}
		for _, name := range source.names {
			q, err := source.Query(name)
			if home, taken := homes[name]; taken {
				err = fmt.Errorf("query %q is already declared in %s", name, home)
			}
			if err != nil {
				problems = append(problems, fmt.Errorf("%s: %w", f.Name, err))
				continue
			}
			homes[name], catalog = f.Name, append(catalog, q)
		}
	}
	if problems != nil {
		return nil, errors.Join(problems...)
	}
	slices.SortFunc(catalog, func(a, b *Query) int { return strings.Compare(a.Name, b.Name) })
	return catalog, nil
}

// Lookup returns the stored query of that name, or nil.
func (c Catalog) Lookup(name string) *Query {
	if i, ok := slices.BinarySearchFunc(c, name, func(q *Query, name string) int { return strings.Compare(q.Name, name) }); ok {
		return c[i]
	}
	return nil
}
