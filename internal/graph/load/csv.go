package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // for a system without zone files
	"unicode/utf8"

	"github.com/lockstep/lockstep/internal/base/suggest"
	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/store"
)

// A CSV is a load csv statement.
type CSV struct {
	// Source is a file:// URI under one of the graph's sources.
	Source string
	Type   *model.EntityType
	Mode   Mode
	// Delimiter is one character; empty means a comma.
	Delimiter string
	// Header says that the first row names the columns. Columns overrides those
	// names. With neither, they are the properties, after from and to for an edge.
	Header  bool
	Columns []string
	// Skip names the columns that are not loaded, as _ does in Columns.
	Skip []string
	// TimeZone is the IANA name of the zone of the DateTimes that name none.
	TimeZone string
}

// A Plan is what explain load csv shows.
type Plan struct {
	SourceBytes int64
	Delimiter   string
	// Columns is empty when the header names them.
	Columns []string
	Checks  []string
}

// Explain checks the statement, the prefix (400) and the file's metadata (424,
// 413). It never opens the file.
func (c CSV) Explain(g *store.Graph) (Plan, error) {
	return model.Try(func() Plan { return Plan{c.check(g).size, string(c.delimiter()), c.names(), c.checks()} })
}

// Load makes the checks of Explain and loads the rows.
func (c CSV) Load(ctx context.Context, g *store.Graph, opts store.WriteOptions) (Loaded, error) {
	return model.Try(func() Loaded {
		text := c.check(g).receive()
		defer text.Close()
		return write(ctx, g, opts, c.Mode, text, c.read)
	})
}

func (c CSV) check(g *store.Graph) source {
	c.Mode.check()
	if utf8.RuneCountInString(c.Delimiter) > 1 || strings.ContainsAny(c.Delimiter, "\"\r\n\x00\uFFFD") {
		model.Refuse("the delimiter must be one character other than a quote or a line break, not %.20q", c.Delimiter)
	}
	c.zone()
	if _, err := c.columns(c.Columns); err != nil && len(c.Columns) > 0 {
		model.Refuse("columns: %v", err)
	}
	return findSource(g.Sources(), c.Source)
}

// zone returns nil when the statement names none.
func (c CSV) zone() *time.Location {
	if c.TimeZone == "" {
		return nil
	}
	zone, err := time.LoadLocation(c.TimeZone)
	if err != nil || zone == time.Local {
		model.Refuse(`there is no time zone %.80q; give one such as "UTC" or "Europe/Berlin"`, c.TimeZone)
	}
	return zone
}

// keepsAbsent reports whether a property without a column keeps its stored value.
func (c CSV) keepsAbsent() bool { return c.Mode == Merge || c.Mode == Upsert }

func (c CSV) delimiter() rune {
	r, _ := utf8.DecodeRuneInString(cmp.Or(c.Delimiter, ","))
	return r
}

// names returns the columns, or none when only the header can tell.
func (c CSV) names() []string {
	if len(c.Columns) > 0 || c.Header {
		return c.Columns
	}
	return c.declared()
}

func (c CSV) declared() []string {
	if c.Type.Kind == model.Edge {
		return append([]string{"from", "to"}, c.Type.PropertyNames()...)
	}
	return c.Type.PropertyNames()
}

func (c CSV) checks() []string {
	t := c.Type
	checks := []string{"types", "required properties", "distinct ids"}
	if c.Mode == Append {
		checks = append(checks, "new ids")
	}
	if t.Kind == model.Edge || c.Mode == Overwrite {
		checks = append(checks, "endpoints")
	}
	for _, tuple := range t.Unique {
		checks = append(checks, "@unique("+strings.Join(model.Names(tuple), ", ")+")")
	}
	for _, r := range t.Ranges {
		checks = append(checks, "@range("+r.Property.Name+")")
	}
	for _, check := range t.Checks {
		checks = append(checks, "@check("+check.Property.Name+")")
	}
	if t.Card != nil {
		checks = append(checks, "@card")
	}
	return checks
}

// skipped stands for a column that is not loaded.
var skipped = new(model.Property)

// columns returns what each name fills. An empty name, as a delimiter at the end
// of a header leaves, gives nil.
func (c CSV) columns(names []string) ([]*model.Property, error) {
	t := c.Type
	columns := make([]*model.Property, len(names))
	for i, name := range names {
		p := t.Property(name)
		switch edge := t.Kind == model.Edge; {
		case slices.Contains(c.Skip, name) || p == nil && name == "_":
			columns[i] = skipped
			continue
		case name == "":
			continue
		case edge && name == "from" && !slices.Contains(columns, model.Src):
			p = model.Src
		case edge && name == "to" && !slices.Contains(columns, model.Dst):
			p = model.Dst
		case p == nil && name == "id":
			p = model.ID
		case p == nil && !slices.Contains(names[:i], name):
			return nil, fmt.Errorf("%s has no property %.100q%s", t.Name, name, c.columnHint(name, names))
		}
		if p == nil || slices.Contains(columns, p) {
			return nil, fmt.Errorf("column %s appears twice", name)
		}
		columns[i] = p
	}
	if t.Kind == model.Edge && (!slices.Contains(columns, model.Src) || !slices.Contains(columns, model.Dst)) {
		return nil, errors.New("an edge needs the columns from and to")
	}
	for _, p := range t.Properties {
		needed := !p.Type.Nullable && !c.keepsAbsent() || slices.Contains(t.Key, p)
		if needed && !slices.Contains(columns, p) {
			return nil, fmt.Errorf("%s needs a column for %s", t.Name, p.Name)
		}
	}
	return columns, nil
}

// columnHint ends a message about a name, among others, that is no property's.
func (c CSV) columnHint(name string, names []string) string {
	if hint := c.delimiterHint(names[0]); hint != "" {
		return hint
	}
	hint := suggest.Hint(name, c.declared())
	if !slices.ContainsFunc(names, func(other string) bool { return slices.Contains(c.declared(), other) }) {
		return hint + "; the header must be the first row, unless columns (...) gives the names"
	}
	return fmt.Sprintf("%s; to leave the column out, add skip (%.100q)", hint, name)
}

// delimiterHint ends a message about a row that may use another delimiter.
func (c CSV) delimiterHint(text string) string {
	for _, other := range ";\t|," {
		if other != c.delimiter() && strings.ContainsRune(text, other) {
			return fmt.Sprintf("; if %[1]q separates the fields, add delimiter %[1]q", string(other))
		}
	}
	return ""
}
