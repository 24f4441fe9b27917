package model

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// An Analyzer says how text becomes the terms that a search compares.
type Analyzer string

// The analyzers. A property without a full-text index has the zero one.
const (
	Standard       Analyzer = "standard_v1"
	StandardFolded Analyzer = "standard_folded_v1"
	English        Analyzer = "english_v1"
)

// usages shows how each annotation that has an effect is written.
var usages = []struct{ name, usage string }{
	{"@key", "@key after a property, or @key(a, b)"},
	{"@unique", "@unique after a property, or @unique(a, b)"},
	{"@index", "@index after a property, or @index(a, b)"},
	{"@range", "@range(property, 0..9)"},
	{"@check", `@check(property, "pattern")`},
	{"@card", "@card(0..1) after an edge's endpoints"},
	{"@rename_from", `@rename_from("old")`},
}

// remark takes a note that is no constraint, and warns of one that was probably meant
// to have an effect. What it returns sets an earlier name, if the note gives one.
func (c *compiler) remark() func(renamedFrom *string) {
	name, first := c.Next(), ""
	if c.Accept("(") {
		for first = c.argument(); c.Accept(","); c.argument() {
			c.Take(Word)
			c.Expect("=")
		}
		c.Expect(")")
	}
	if name.Text == "@rename_from" && first != "" {
		return func(renamedFrom *string) { *renamedFrom = first }
	}
	for _, known := range usages {
		if resembles(strings.ToLower(name.Text), known.name) {
			c.warnings = append(c.warnings, *name.Errorf("%s does nothing here; write %s", name.Text, known.usage))
			break
		}
	}
	return func(*string) {}
}

func (p *Parser) argument() string {
	if !p.AtA(Quoted) && !p.AtA(Number) && !p.AtA(Word) {
		p.Unexpected()
	}
	return strings.Trim(p.Next().Text, `"`)
}

// resembles reports whether a name is a slip of the hand away from a known one.
// A short name gets one edit, or @ref would pass for @key.
func resembles(name, known string) bool {
	edits := 1
	if len(name) > 1 && name[1] == known[1] && max(len(name), len(known)) > len("@range") {
		edits = 2
	}
	sameLetters := slices.Equal(slices.Sorted(slices.Values([]byte(name))), slices.Sorted(slices.Values([]byte(known))))
	return sameLetters || levenshtein.ComputeDistance(name, known) <= edits
}

// fullText takes the @index(fulltext) that follows a property, and returns what applies it.
func (c *compiler) fullText() func(*EntityType, *Property) {
	kind, analyzer := c.Next(), English
	c.Expect("(", "fulltext")
	bare := !c.At(",")
	for c.Accept(",") {
		option := c.Take(Word)
		c.Expect("=")
		switch given := Analyzer(c.Unquoted().Text); {
		case option.Text == "scorer" && given == "bm25_v1":
		case option.Text != "analyzer":
			c.errorf(option.Position, `@index(fulltext) takes analyzer = "..." and scorer = "bm25_v1"`)
		case given != Standard && given != StandardFolded && given != English:
			c.errorf(option.Position, "the analyzers are %s, %s and %s", Standard, StandardFolded, English)
		default:
			analyzer = given
		}
	}
	c.Expect(")")
	return func(t *EntityType, p *Property) {
		if bare && t.Property("fulltext") != nil {
			c.tuple(t, kind, c.declaredProperty, Token{kind.Position, Word, "fulltext"})
		} else if p.Analyzer = analyzer; t.Kind == Edge || p.Type.Scalar != String || p.Type.List {
			c.errorf(kind.Position, "@index(fulltext) follows a String property of a node, which %s is not", p.Name)
		}
	}
}
