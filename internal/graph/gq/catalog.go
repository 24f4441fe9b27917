package gq

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/base/textfile"
	"github.com/lockstep/lockstep/internal/graph/gq/syntax"
	"github.com/lockstep/lockstep/internal/graph/model"
)

const maxFileBytes = 4 << 20

// A File is the text of a stored .gq file, with a name for messages.
type File struct{ Name, Text string }

// ReadFiles reads stored queries. A directory stands for the .gq files in it and
// below it, other than hidden ones.
func ReadFiles(paths []string) ([]File, error) {
	return model.Try(func() (files []File) {
		for _, path := range paths {
			files = append(files, readFiles(path, filepath.Base(path))...)
		}
		return files
	})
}

func readFiles(path, name string) (files []File) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []File{{name, string(model.Must(textfile.Read(path, maxFileBytes)))}}
	}
	for _, e := range model.Must(os.ReadDir(path)) {
		if !strings.HasPrefix(e.Name(), ".") && (e.IsDir() || strings.EqualFold(filepath.Ext(e.Name()), ".gq")) {
			files = append(files, readFiles(filepath.Join(path, e.Name()), name+"/"+e.Name())...)
		}
	}
	return files
}

// A Catalog holds a graph's stored queries.
type Catalog struct {
	// Queries holds those that compile, sorted by name.
	Queries []*Query
	// Problems holds the rest, in the order of the files.
	Problems []Problem
}

// A Problem says why a part of a stored file cannot be used.
type Problem struct {
	// Query is empty for text that is outside every declaration.
	Query string
	// Message starts with the name of the file.
	Message string
}

// Catalog compiles each declaration of the files on its own.
func (c *Compiler) Catalog(files []File) Catalog {
	var catalog Catalog
	queries, homes := map[string]*Query{}, map[string]string{}
	for _, f := range files {
		for _, part := range syntax.ParseEach(f.Text) {
			err := part.Err
			if home, taken := homes[part.Name]; taken && part.Name != "" {
				err = fmt.Errorf("query %q is already declared in %s", part.Name, home)
			}
			if homes[part.Name] = f.Name; err == nil {
				queries[part.Name], err = model.Try(func() *Query { return c.check(part.Declaration) })
			}
			if d, ok := errors.AsType[*model.Diagnostic](err); ok {
				err = errors.New(d.InWords())
			}
			if err != nil {
				delete(queries, part.Name) // of two with one name, either could be the one that is meant
				catalog.Problems = append(catalog.Problems, Problem{part.Name, f.Name + ": " + err.Error()})
			}
		}
	}
	byName := func(a, b *Query) int { return strings.Compare(a.Name, b.Name) }
	catalog.Queries = slices.SortedFunc(maps.Values(queries), byName)
	return catalog
}

// Lookup returns the stored query of that name. For one that does not compile it
// returns why, and for an unknown name neither.
func (c Catalog) Lookup(name string) (*Query, *Problem) {
	byName := func(q *Query, name string) int { return strings.Compare(q.Name, name) }
	if i, ok := slices.BinarySearchFunc(c.Queries, name, byName); ok {
		return c.Queries[i], nil
	}
	if i := slices.IndexFunc(c.Problems, func(p Problem) bool { return p.Query == name }); i >= 0 && name != "" {
		return nil, &c.Problems[i]
	}
	return nil, nil
}
