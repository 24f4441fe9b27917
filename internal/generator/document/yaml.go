package document

import (
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/lockstep/lockstep/internal/generator/diag"
)

type yamlParser struct {
	*loader
	src *source
	// sizes holds the expanded size of each anchor; zero while it is measured.
	sizes map[*yaml.Node]extent
}

// An extent is the size of a value with its aliases expanded.
type extent struct {
	budget
	depth int
}

func (l *loader) parseYAML(src *source) *Node {
	p := yamlParser{loader: l, src: src, sizes: map[*yaml.Node]extent{}}
	var top *yaml.Node
	for dec := yaml.NewDecoder(strings.NewReader(src.text)); ; {
		var file yaml.Node
		if err := dec.Decode(&file); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			p.syntaxError(err)
			return nil
		}
		if len(file.Content) == 0 || file.Content[0].ShortTag() == "!!null" {
			continue
		}
		if top != nil {
			l.problems.Errorf(p.position(file.Content[0]), "keep one document to a file",
				"a second YAML document starts here")
			return nil
		}
		top = file.Content[0]
	}
	if top == nil {
		l.problems.Errorf(diag.Position{Filename: src.name}, "", "the file is empty")
		return nil
	}
	// The file's own bytes are paid for again as measure meets them.
	l.left.bytes += len(src.text)
	if _, ok := p.measure(top, 1); !ok {
		return nil
	}
	return p.value(top)
}

func (p *yamlParser) position(y *yaml.Node) diag.Position { return p.src.position(yamlSpot(y)) }

func (p *yamlParser) syntaxError(err error) {
	pos, problem := diag.Position{Filename: p.src.name}, err.Error()
	if e, ok := errors.AsType[*yaml.LoadError](err); ok {
		pos.Line, pos.Column, problem = e.Mark.Line, max(e.Mark.Column, 1), e.Message
		if e.ContextMsg != "" && e.ContextMark.Line != e.Mark.Line {
			problem += fmt.Sprintf(" (%s from line %d)", e.ContextMsg, e.ContextMark.Line)
		}
	}
	p.problems.Errorf(pos, `indent with spaces, and quote text that holds ": " or starts with a symbol`,
		"invalid YAML: %s", problem)
}

// measure charges y to the budget without expanding it, so that a document
// that would explode is refused in the time it takes to read.
func (p *yamlParser) measure(y *yaml.Node, depth int) (extent, bool) {
	size := extent{budget{bytes: len(y.Value), values: 1}, 1}
	if y.Kind == yaml.AliasNode {
		size = p.sizes[y.Alias]
		if size.values == 0 {
			p.problems.Errorf(p.position(y), "use $ref for a recursive schema",
				"alias *%s is inside its own anchor", y.Value)
			return size, false
		}
	}
	err := p.left.spend(size.budget)
	if err == nil && depth+size.depth-1 > maxDepth {
		err = errTooDeep
	}
	if err != nil {
		if y.Kind == yaml.AliasNode {
			err = fmt.Errorf("with alias *%s expanded, %w", y.Value, err)
		}
		p.problems.Errorf(p.position(y), "share large parts with $ref", "%v", err)
		return size, false
	}
	for _, child := range y.Content {
		inner, ok := p.measure(child, depth+1)
		if !ok {
			return size, false
		}
		size = extent{budget{size.bytes + inner.bytes, size.values + inner.values}, max(size.depth, inner.depth+1)}
	}
	if y.Anchor != "" {
		p.sizes[y] = size
	}
	return size, true
}

func yamlSpot(y *yaml.Node) spot { return spot{int32(y.Line), int32(y.Column)} }

func (p *yamlParser) value(y *yaml.Node) *Node {
	if y.Kind == yaml.AliasNode {
		return p.value(y.Alias)
	}
	n := &Node{src: p.src, at: yamlSpot(y)}
	switch y.Kind {
	case yaml.SequenceNode:
		n.kind = Array
		for _, item := range y.Content {
			n.add(p.value(item))
		}
	case yaml.MappingNode:
		n.kind, n.members = Object, p.mapping(y)
	default:
		n.kind, n.text = yamlScalar(y)
		if n.kind != Null && n.text != y.Value {
			p.src.spellings[n.at] = y.Value
		}
	}
	return n
}

func (p *yamlParser) mapping(y *yaml.Node) []Member {
	members := make([]Member, 0, len(y.Content)/2)
	var merged []*Node
	mergeAt := 0
	for i := 0; i+1 < len(y.Content); i += 2 {
		key, value := y.Content[i], p.value(y.Content[i+1])
		value.keyAt = yamlSpot(key)
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		switch {
		case key.Kind != yaml.ScalarNode:
			p.problems.Errorf(p.position(key), "quote text that starts with { or [", "a key must be plain text")
		case key.ShortTag() != "!!merge":
			members = append(members, Member{key.Value, value})
		case value.kind == Array:
			merged, mergeAt = append(merged, value.Items()...), len(members)
		default:
			merged, mergeAt = append(merged, value), len(members)
		}
	}
	members = p.dropRepeats(members)
	if merged == nil {
		return members
	}
	given := make(map[string]bool, len(members))
	for _, m := range members {
		given[m.Key] = true
	}
	mergeAt = min(mergeAt, len(members))
	all := members[:mergeAt:mergeAt]
	for _, from := range merged {
		if from.kind != Object {
			p.problems.Errorf(from.Pos(), "", "a merge key takes mappings, not %s", from.kind)
		}
		for _, m := range from.members {
			if !given[m.Key] {
				given[m.Key], all = true, append(all, m)
			}
		}
	}
	return append(all, members[mergeAt:]...)
}

var (
	jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)
	zeroPadded = regexp.MustCompile(`^-?0\d`)
)

// yamlScalar keeps as text what JSON has no type for: dates, infinities, and
// digits with a leading zero, which are codes more often than octal.
func yamlScalar(y *yaml.Node) (Kind, string) {
	switch y.ShortTag() {
	case "!!null":
		return Null, "null"
	case "!!bool":
		return Bool, strconv.FormatBool(strings.EqualFold(y.Value, "true"))
	case "!!int", "!!float":
		if jsonNumber.MatchString(y.Value) {
			return Number, y.Value
		}
		if zeroPadded.MatchString(y.Value) {
			break
		}
		if i, err := strconv.ParseInt(y.Value, 0, 64); err == nil {
			return Number, strconv.FormatInt(i, 10)
		}
		if f, err := strconv.ParseFloat(y.Value, 64); err == nil && !math.IsInf(f, 0) && !math.IsNaN(f) {
			return Number, strconv.FormatFloat(f, 'g', -1, 64)
		}
	}
	return String, y.Value
}
