package schema

import (
	"bytes"
	"errors"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/internal/core/jsonval"
)

// A Mark says that a member is not for everyone.
type Mark struct {
	ReadOnly, WriteOnly bool
	// Reveal is the action that a caller must hold to see the member, if any.
	Reveal string
}

func isReadOnly(m Mark) bool { return m.ReadOnly }

// A Removal is a member that [Shape.Strip] left out.
type Removal struct {
	// Path leads to it, as in a [Problem].
	Path []any
	Mark Mark
}

func marksOf(rules []*rule) (marks []Mark) {
	for _, r := range rules {
		mark := Mark{r.source.ReadOnly, r.source.WriteOnly, r.reveal}
		if mark != (Mark{}) && !slices.Contains(marks, mark) {
			marks = append(marks, mark)
		}
	}
	return marks
}

// ownMarks returns the marks on the value itself.
func (s *Shape) ownMarks() []Mark {
	return marksOf(reachable(slices.Concat(s.must, s.may), (*rule).inPlace, nil))
}

// IsWriteOnly reports whether the value is marked so.
func (s *Shape) IsWriteOnly() bool {
	writeOnly := func(m Mark) bool { return m.WriteOnly }
	return slices.ContainsFunc(s.Marks(), writeOnly) && slices.ContainsFunc(s.ownMarks(), writeOnly)
}

// Marks returns the marks on a value and on anything within it, each once.
func (s *Shape) Marks() []Mark {
	if s == nil {
		return nil
	}
	s.marksOnce.Do(func() {
		s.marks = marksOf(reachable(slices.Concat(s.must, s.may), func(r *rule) []*rule {
			next := slices.Concat(r.inPlace(), r.prefix, present(r.items, r.additional, r.restItems, r.restMembers))
			for _, p := range r.byPattern {
				next = append(next, p.rule)
			}
			return slices.AppendSeq(next, maps.Values(r.properties))
		}, nil))
	})
	return s.marks
}

// ErrNotJSON is an error of [Shape.Strip].
var ErrNotJSON = errors.New("it is not valid JSON")

// Strip returns JSON text without the members, at any depth, that have a mark for
// which hide is true. The rest keeps its order and its digits. Of the members that
// one declaration describes, only the first is listed as removed.
//
// The text need not be valid for s. Where it is unclear which alternative of a
// union a value is, a member goes if any of them marks it.
// For a text that may not have the form that s expects, each of the named members
// also goes wherever s says nothing about it.
func (s *Shape) Strip(text []byte, hide func(Mark) bool, names map[string]Mark) ([]byte, []Removal, error) {
	if !jsonval.Valid(text) {
		return nil, nil, ErrNotJSON
	}
	st := stripper{Checker: &Checker{SkipFormats: true}, hide: hide, names: names}
	st.earned = stepsPerByte * len(text)
	kept := st.strip(s, text, nil)
	if st.exhausted != nil {
		return nil, nil, errors.New("it " + st.exhausted.Message)
	}
	return kept, st.removed, nil
}

// dropReadOnly deletes the readOnly members of a valid value, or refuses them.
func (c *Checker) dropReadOnly(s *Shape, v any) {
	st := stripper{Checker: c, hide: isReadOnly, request: true}
	st.strip(s, jsonval.Append(nil, v), v)
	if !c.Lossless {
		c.changed = c.changed || st.removed != nil
		return
	}
	c.pass = pass{limit: maxProblems, report: true}
	for _, r := range st.removed {
		c.path = r.Path
		c.fail("readOnly", "is read-only: leave it out")
	}
	c.path = nil
}

type stripper struct {
	*Checker
	hide  func(Mark) bool
	names map[string]Mark
	// request is true for a value that a caller sent.
	request bool

	out     []byte
	removed []Removal
	// hidden holds, for each member's shape, why it is hidden or the zero Mark.
	hidden map[*Shape]Mark
	listed map[declaration]bool
}

// A declaration is what describes a removed member: its shape, or failing that its name.
type declaration struct {
	shape *Shape
	name  string
}

// maxStripDepth bounds how often the bytes of a nested value are read.
const maxStripDepth = 4 * jsonval.MaxDepth

func (st *stripper) strip(s *Shape, text []byte, v any) []byte {
	st.out, st.hidden, st.listed = make([]byte, 0, len(text)), map[*Shape]Mark{}, map[declaration]bool{}
	st.value(make([]any, 0, 16), s, bytes.TrimSpace(text), v)
	if len(st.removed) == 0 {
		return text
	}
	return st.out
}

// value copies the value at a path. V is the decoded text, if that has been needed so far,
// and loses the same members.
func (st *stripper) value(at []any, s *Shape, text []byte, v any) {
	switch {
	case text[0] != '{' && text[0] != '[' || st.names == nil && !slices.ContainsFunc(s.Marks(), st.hide):
		st.out = append(st.out, text...)
	case len(at) > maxStripDepth:
		st.exhausted = &Problem{Keyword: "depth", Message: "is nested too deeply"}
	case text[0] == '[':
		st.array(at, s.expanded(), text, v)
	default:
		st.object(at, s.expanded(), text, v)
	}
}

func (st *stripper) array(at []any, s *Shape, text []byte, v any) {
	s, v = st.variant(s, Array, text, v)
	items, _ := v.([]any)
	st.out = append(st.out, '[')
	i := 0
	for element := range jsonval.Elements(text) {
		var item any
		if i < len(items) {
			item = items[i]
		}
		if i > 0 {
			st.out = append(st.out, ',')
		}
		st.value(append(at, i), s.Item(i), element, item)
		i++
	}
	st.out = append(st.out, ']')
}

func (st *stripper) object(at []any, whole *Shape, text []byte, v any) {
	s, v := st.variant(whole, Object, text, v)
	object, _ := v.(map[string]any)
	st.out = append(st.out, '{')
	for key, value := range jsonval.Members(text) {
		name := string(key)
		member, declared := s.member(name, &st.budget)
		if !declared && (whole.Has(name) && !st.request || s.Member(name) == nil) {
			member, _ = whole.member(name, &st.budget) // another alternative's secret stays one
		}
		mark := st.markOf(member)
		if mark == (Mark{}) && !declared && st.names != nil && !member.Declares(anyType) {
			mark = st.names[name]
		}
		if mark == (Mark{}) {
			st.out = jsonval.AppendName(st.out, name)
			st.value(append(at, name), member, value, object[name])
			continue
		}
		if !st.Lossless {
			delete(object, name)
		}
		source := declaration{shape: member}
		if st.names[name] != (Mark{}) {
			source.name = name
		}
		if !st.listed[source] {
			st.listed[source] = true
			st.removed = append(st.removed, Removal{append(slices.Clone(at), name), mark})
		}
	}
	st.out = append(st.out, '}')
}

func (st *stripper) markOf(member *Shape) Mark {
	mark, known := st.hidden[member]
	if !known && member != nil {
		marks := member.ownMarks()
		if i := slices.IndexFunc(marks, st.hide); i >= 0 {
			mark = marks[i]
		}
		st.hidden[member] = mark
	}
	return mark
}

// variant settles the forks of s as far as the value allows. It decodes the text
// only if its type is not enough.
func (st *stripper) variant(s *Shape, kind Types, text []byte, v any) (*Shape, any) {
	s = s.settleBy(func(u *union) (int, bool) { return only(u.byType[kind.index()]) })
	if len(s.forks) == 0 {
		return s, v
	}
	if v == nil {
		var err error
		if v, err = jsonval.Decode(text); err != nil {
			return s, nil
		}
		st.verdicts = nil // the addresses of earlier values may be used again
	}
	object, _ := v.(map[string]any)
	return s.settleBy(func(u *union) (int, bool) {
		fitting := st.candidates(nil, u, v)
		if len(fitting) > 1 {
			fitting = slices.DeleteFunc(fitting, func(i int) bool { return !st.fits(&u.alternatives[i].shape, v) })
		}
		// A request that fits several is taken for one that lets it keep its members.
		keeps := func(i int) bool { return countGiven(object, u.alternatives[i].shape.expanded().readOnly) == 0 }
		if i := slices.IndexFunc(fitting, keeps); st.request && i >= 0 {
			return fitting[i], true
		}
		return only(fitting)
	}), v
}
