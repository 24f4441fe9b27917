package compile

import (
	"bytes"
	"math"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/generator/model"
)

// The sizes past which a published schema is loosened.
const (
	maxInputBytes  = 32_000
	maxOutputBytes = 8_000
	// maxLevels bounds the nesting of a published schema, whatever its size.
	maxLevels = 24
)

// A detail says how much of a schema is published. The root is level 0, and a
// tool's arguments are level 1.
type detail struct {
	// levels is the deepest level written; there a value has only its type.
	levels int
	// described and listed are the deepest levels with descriptions and enums.
	described, listed int
}

// A publisher writes published schemas, with references inlined.
type publisher struct {
	model *model.Model
	model.Writer
	detail
	limit int
	// open holds the schemas being written; one met again is cut to its type.
	open []*model.Schema
}

// full reports that the attempt has failed, so that no more need be written.
func (p *publisher) full() bool { return len(p.Buf) > p.limit }

// fit returns the most detailed form of a schema that is within limit. Each
// attempt stops at the limit, so a schema that inlines to gigabytes costs little.
func (p *publisher) fit(limit int, write func()) surface.Schema {
	p.limit = limit
	try := func(d detail) surface.Schema {
		p.Buf, p.detail = p.Buf[:0], d
		write()
		if p.full() {
			return nil
		}
		return bytes.Clone(p.Buf)
	}
	for _, described := range []int{maxLevels, 2, 1} {
		if text := try(detail{maxLevels, described, maxLevels}); text != nil {
			return text
		}
	}
	var best surface.Schema
	for levels := 1; levels < maxLevels; levels++ {
		text := try(detail{levels, 1, levels})
		if text == nil {
			break
		}
		best = text
	}
	if best == nil {
		best = try(detail{1, 0, 1})
	}
	if best == nil {
		p.limit = math.MaxInt // every top-level name is published, however many
		best = try(detail{1, 0, 0})
	}
	return best
}

// enter reports whether the inside of s is to be written; if so, call leave.
func (p *publisher) enter(s *model.Schema, level int) bool {
	if level >= p.levels || p.full() || slices.Contains(p.open, s) {
		return false
	}
	p.open = append(p.open, s)
	return true
}

func (p *publisher) leave() { p.open = p.open[:len(p.open)-1] }

// typeOf writes the type keyword, if there is anything to say.
func (p *publisher) typeOf(t model.Types, null bool) {
	if t != model.Any {
		p.Type(t, null)
	}
}

// describe adds a description to the schema just written.
func (p *publisher) describe(level int, sentences ...string) {
	if level <= p.described {
		p.Reopen()
		p.String("description", paragraph(sentences...))
		p.Raw("}")
	}
}

// paragraph joins the sentences that are not empty.
func paragraph(sentences ...string) string {
	text := ""
	for _, sentence := range sentences {
		switch sentence = strings.TrimSpace(sentence); {
		case sentence == "":
		case text == "":
			text = sentence
		case strings.ContainsAny(text[len(text)-1:], ".!?:"):
			text += " " + sentence
		default:
			text += "\n" + sentence
		}
	}
	return text
}

// either writes the one schema that the n calls of write agree on, or else a
// choice among them.
func (p *publisher) either(n int, write func(i int)) {
	if n == 1 {
		write(0)
		return
	}
	start := len(p.Buf)
	var distinct []string
	for i := range n {
		write(i)
		if p.full() {
			return
		}
		distinct = appendNew(distinct, string(p.Buf[start:]))
		p.Buf = p.Buf[:start]
	}
	if len(distinct) == 1 {
		p.Raw(distinct[0])
		return
	}
	p.Raw("{")
	model.WriteList(&p.Writer, "anyOf", distinct, p.Raw)
	p.Raw("}")
}

// members writes the keywords properties and required.
func (p *publisher) members(members []Member, write func(Member)) {
	var required []string
	p.Key("properties")
	p.Raw("{")
	for _, m := range members {
		if p.full() {
			break
		}
		p.Key(m.Name)
		write(m)
		if m.Required {
			required = append(required, m.Name)
		}
	}
	p.Raw("}")
	p.Strings("required", required)
}
